//! A page as plain text: all of it but the charts.

use std::fmt::{self, Display, Formatter};

use foretime_report::{Block, Page, Table};

use crate::output;

pub struct Terminal<'a>(pub &'a Page);

impl Display for Terminal<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Page {
            title,
            subtitle,
            sections,
            ..
        } = self.0;
        write!(f, "{title}: {}", subtitle.as_deref().unwrap_or_default())?;
        for section in sections {
            write!(f, "\n\n\n{}", section.title.to_uppercase())?;
            section
                .blocks
                .iter()
                .try_for_each(|block| write_block(f, block))?;
        }
        Ok(())
    }
}

fn write_block(f: &mut Formatter<'_>, block: &Block) -> fmt::Result {
    match block {
        Block::Text(text) | Block::Note(text) | Block::Code(text) => write!(f, "\n\n{text}"),
        Block::List(items) => write!(f, "\n\n- {}", items.join("\n- ")),
        Block::Figures(figures) => {
            f.write_str("\n")?;
            figures.iter().try_for_each(|figure| {
                let detail = figure.detail.as_deref().unwrap_or_default();
                write!(f, "\n{:12}{:>10}  {detail}", figure.label, figure.value)
            })
        }
        Block::Table(table) => write_table(f, table),
        Block::Chart(_) | Block::Charts(_) => Ok(()),
    }
}

fn write_table(f: &mut Formatter<'_>, table: &Table) -> fmt::Result {
    let headings = table.columns.iter().map(|column| {
        format!(
            "{}{}",
            if column.numeric { ">" } else { "" },
            column.heading
        )
    });
    let headings: Vec<_> = headings.collect();
    let mut aligned = output::Table::new(headings.iter().map(String::as_str));
    table.rows.iter().for_each(|row| aligned.row(row));
    match &table.title {
        Some(title) => write!(f, "\n\n{title}:\n{aligned}"),
        None => write!(f, "\n\n{aligned}"),
    }
}
