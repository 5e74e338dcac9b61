//! Reports on standard output, and messages on standard error.

use std::io::{self, Write};

use comfy_table::{CellAlignment, presets};
use serde::Serialize;
use tinwork_compiler::invalid;
pub use tinwork_sim::inspect::grouped;
use tinwork_sim::{Error, Result};

/// What a command has to say.
pub struct Report {
    text: String,
    /// Whether any check that it made passed.
    pub passed: bool,
}

impl Report {
    /// A report with nothing in it yet.
    pub fn new() -> Self {
        Self { text: String::new(), passed: true }
    }

    /// A report that is one JSON value.
    pub fn json(value: &impl Serialize) -> Result<Self> {
        let text = serde_json::to_string_pretty(value).map_err(|error| invalid!("{error}"))? + "\n";
        Ok(Self { text, passed: true })
    }

    /// Adds a line, or several.
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(line.as_ref().split('\n').map(|line| printable(line) + "\n"));
    }

    /// Adds rows in columns. `alignments` has `<` or `>` for each column.
    pub fn table<const N: usize>(&mut self, alignments: &[u8; N], rows: impl IntoIterator<Item = [String; N]>) {
        let mut table = comfy_table::Table::new();
        table.load_preset(presets::NOTHING).add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell))));
        for (column, alignment) in table.column_iter_mut().zip(alignments) {
            column.set_padding((2, 0));
            column.set_cell_alignment(if *alignment == b'>' { CellAlignment::Right } else { CellAlignment::Left });
        }
        self.text.extend(table.lines().map(|line| format!("{}\n", line.trim_end())));
    }

    /// Prints it. A reader that has gone away is no error.
    pub fn print(&self) -> Result<()> {
        let mut out = io::stdout().lock();
        match out.write_all(self.text.as_bytes()).and_then(|()| out.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.map_err(Error::file("standard output")),
        }
    }
}

/// Writes a message to standard error, if that can be written to.
pub fn tell(kind: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    _ = writeln!(io::stderr(), "{kind}: {}", lines.join("\n"));
}

/// Escapes control characters, so that a name in a model cannot drive the terminal or pass for a line of a report.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_debug().to_string() } else { letter.into() })
        .collect()
}

/// `part` as a percentage of `whole`.
pub fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}
