//! Rows of text under headings.

#[derive(Clone, Debug)]
pub struct Table {
    pub title: Option<String>,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
    pub(crate) folded: bool,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub heading: String,
    /// Numbers are aligned to the right.
    pub numeric: bool,
}

impl Table {
    /// A heading that starts with `>` aligns its column to the right.
    pub fn new(headings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let column = |heading: &str| Column {
            heading: heading.strip_prefix('>').unwrap_or(heading).to_owned(),
            numeric: heading.starts_with('>'),
        };
        Self {
            title: None,
            columns: headings.into_iter().map(|h| column(h.as_ref())).collect(),
            rows: Vec::new(),
            folded: false,
        }
    }

    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = Some(title.into());
        self
    }

    /// Hides the table behind a title until the reader opens it: for the figures under a chart.
    pub fn folded(mut self, title: impl Into<String>) -> Self {
        self.folded = true;
        self.title(title)
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    pub fn with_rows<R>(mut self, rows: impl IntoIterator<Item = R>) -> Self
    where
        R: IntoIterator<Item: Into<String>>,
    {
        rows.into_iter().for_each(|cells| self.row(cells));
        self
    }
}
