//! Indents generated lines and breaks the long ones, since a build script cannot count on rustfmt.

use std::ops::Range;

const WIDTH: usize = 120;

/// Lays out source in which a block opens at the end of a line and closes at the start of another.
pub(super) fn arrange(source: &str) -> String {
    let (mut out, mut depth) = (String::new(), 0);
    for line in source.lines().map(str::trim) {
        let is_code = !line.starts_with("//");
        depth -= usize::from(line.starts_with('}'));
        match line {
            "" => out.push('\n'),
            _ => write(&mut out, depth, line),
        }
        depth += usize::from(is_code && line.ends_with('{'));
    }
    out
}

/// Writes `line`. If it is too long, each item of its longest list gets a line of its own.
fn write(out: &mut String, depth: usize, line: &str) {
    let indent = "    ".repeat(depth);
    let is_long = indent.len() + line.len() > WIDTH && !line.starts_with("//");
    let Some(list) = longest_list(line).filter(|_| is_long) else { return emit!(out, "{indent}{line}") };
    emit!(out, "{indent}{}", &line[..list.start]);
    let (items, mut start) = (&line[list.clone()], 0);
    let commas = code(items).filter_map(|(at, letter, depth)| (letter == ',' && depth == 0).then_some(at));
    for end in commas.chain([items.len()]) {
        write(out, depth + 1, &format!("{},", items[start..end].trim()));
        start = end + 1;
    }
    emit!(out, "{indent}{}", &line[list.end..]);
}

/// What the longest pair of outermost brackets holds, if that is a list or a call's arguments, so that a comma may end it.
fn longest_list(line: &str) -> Option<Range<usize>> {
    let (mut start, mut lists) = (0, Vec::new());
    for (at, letter, _) in code(line).filter(|(_, _, depth)| *depth == 0) {
        match letter {
            '(' | '[' | '{' => start = at + 1,
            ')' | ']' | '}' => lists.push(start..at),
            _ => {}
        }
    }
    let is_list = |list: &Range<usize>| {
        let items = &line[list.clone()];
        !items.is_empty() && !code(items).any(|(_, letter, depth)| letter == ';' && depth == 0)
    };
    lists.into_iter().filter(is_list).max_by_key(Range::len)
}

/// Each character outside string literals, with its position and the number of brackets around it.
fn code(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0_usize, false, false);
    text.char_indices().filter_map(move |(at, letter)| {
        if is_quoted {
            (is_quoted, is_escaped) = (is_escaped || letter != '"', !is_escaped && letter == '\\');
            return None;
        }
        is_quoted = letter == '"';
        depth = depth.saturating_sub(usize::from(")]}".contains(letter)));
        let around = depth;
        depth += usize::from("([{".contains(letter));
        Some((at, letter, around))
    })
}
