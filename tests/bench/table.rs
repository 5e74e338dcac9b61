//! Markdown tables, and their places in the docs.

use std::{fmt, fs, path::Path};

use anyhow::{Context, Result};

/// Rows of cells under a header.
pub struct Table {
    /// How many columns hold text. The rest hold figures.
    text_columns: usize,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(text: &[&str], figures: &[&str]) -> Self {
        Self { text_columns: text.len(), rows: vec![text.iter().chain(figures).map(|&title| title.into()).collect()] }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = String>) {
        self.rows.push(row.into_iter().collect());
    }

    /// Replaces what stands between the comments `<!-- bench NAME -->` and `<!-- end -->` in a page.
    pub fn write(&self, page: &Path, name: &str) -> Result<()> {
        let (text, start, end) = (fs::read_to_string(page)?, format!("<!-- bench {name} -->"), "<!-- end -->");
        let missing = || format!("{} has no place between `{start}` and `{end}`", page.display());
        let (before, rest) = text.split_once(&start).with_context(missing)?;
        let (_, after) = rest.split_once(end).with_context(missing)?;
        Ok(tinwork_sim::files::write(page, format!("{before}{start}\n{self}{end}{after}").as_bytes())?)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.rows[0].len()).map(width).collect();
        for (number, row) in self.rows.iter().enumerate() {
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                if column < self.text_columns {
                    write!(f, "| {cell:width$} ")?
                } else {
                    write!(f, "| {cell:>width$} ")?
                }
            }
            writeln!(f, "|")?;
            if number == 0 {
                for (column, &width) in widths.iter().enumerate() {
                    write!(f, "|-{:-<width$}{}", "", if column < self.text_columns { '-' } else { ':' })?;
                }
                writeln!(f, "|")?;
            }
        }
        Ok(())
    }
}
