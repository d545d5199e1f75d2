//! How the study commands spell numbers, settings and warnings.

use foretime_job::Printable;
use foretime_study::{Factor, Interval, Prediction, Surface, Value, significant};
use serde::ser::{Serialize, Serializer};

use super::tables::SIGNIFICANT;
use crate::output::{self, note, or_dash};

/// A table's text, for the terminal or the page. A heading that starts with `>` aligns right.
pub struct Cells {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Cells {
    pub fn new(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self::after_factors([], headings, rows)
    }

    /// With a column for each factor before `headings`.
    pub fn after_factors<'a>(
        factors: impl IntoIterator<Item = &'a Factor>,
        headings: &[&str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let heading = |factor: &Factor| match factor.range() {
            Some(_) => format!(">{}", Printable(&factor.name)),
            None => printable(&factor.name),
        };
        let rest = headings.iter().map(|heading| printable(heading));
        Self {
            headings: factors.into_iter().map(heading).chain(rest).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    pub fn for_terminal(&self) -> output::Table {
        let mut table = output::Table::new(self.headings.iter().map(String::as_str));
        self.rows.iter().for_each(|row| table.row(row));
        table
    }

    pub fn for_page(&self) -> foretime_report::Table {
        let rows = self
            .rows
            .iter()
            .map(|row| row.iter().map(|cell| printable(cell)));
        foretime_report::Table::new(&self.headings).with_rows(rows)
    }
}

/// A setting with its factors. It serialises as an object of numbers and level names.
#[derive(Clone, Copy)]
pub struct Named<'a>(pub &'a [Factor], pub &'a [Value]);

impl Named<'_> {
    pub fn cells(self) -> Vec<String> {
        self.0
            .iter()
            .zip(self.1)
            .map(|(factor, &value)| factor.show(value))
            .collect()
    }
}

impl Serialize for Named<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1).map(|(factor, &value)| {
            let value: serde_json::Value = match value {
                Value::Number(number) if number == number as i64 as f64 => (number as i64).into(),
                Value::Number(number) => number.into(),
                Value::Level(_) => factor.show(value).into(),
            };
            (&factor.name, value)
        }))
    }
}

/// A setting and what the surface expects there.
#[derive(serde::Serialize)]
pub struct Forecast<'a> {
    pub settings: Named<'a>,
    #[serde(flatten)]
    pub prediction: Prediction,
}

/// One warning for each way in which the forecasts lie outside the design.
pub fn outside<'a>(forecasts: impl IntoIterator<Item = &'a Forecast<'a>>) -> Vec<String> {
    let reasons = forecasts
        .into_iter()
        .filter_map(|forecast| forecast.prediction.outside.as_deref());
    let reasons: std::collections::BTreeSet<_> = reasons.collect();
    let warning = |why| format!("outside the design, where the model may be far off: {why}");
    reasons.into_iter().map(warning).collect()
}

/// Warnings that the model has the wrong shape, which its intervals do not allow for.
pub fn misfit<'a>(
    surface: &Surface,
    forecasts: impl IntoIterator<Item = &'a Forecast<'a>>,
) -> Vec<String> {
    let runs = surface.runs();
    let negative = runs.runs.iter().all(|run| run.response >= 0.0)
        && (forecasts.into_iter()).any(|forecast| forecast.prediction.predicted < 0.0);
    let negative = negative.then(|| {
        format!(
            "the model predicts a negative {:?}, which no run had, so it may be far off elsewhere \
             too; try --power 0.5, or narrower ranges",
            runs.response
        )
    });
    let p = surface.anova().lack_of_fit.and_then(|row| row.p);
    let lack = p.filter(|&p| p < SIGNIFICANT).map(|p| {
        format!(
            "lack of fit is significant (p {}), so the model misses some of the response's shape; \
             see `foretime study fit`",
            p_value(p)
        )
    });
    negative.into_iter().chain(lack).collect()
}

/// The prediction, with a mark if it lies outside the design.
pub fn marked(prediction: &Prediction) -> String {
    let mark = if prediction.outside.is_some() {
        "(outside) "
    } else {
        ""
    };
    format!("{mark}{}", amount(prediction.predicted))
}

pub fn printable(text: &str) -> String {
    Printable(text).to_string()
}

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        note!("foretime: warning: {}", Printable(warning));
    }
}

/// With three decimals, as the paper prints them, unless that would hide the number or be noise.
pub fn amount(value: f64) -> String {
    match value.abs() {
        0.0 | 0.1..1e5 => format!("{value:.3}"),
        _ => significant(value, 3),
    }
}

pub fn interval(Interval { low, high }: Interval) -> String {
    format!("{} to {}", amount(low), amount(high))
}

pub fn fixed(value: impl Into<Option<f64>>, places: usize) -> String {
    or_dash(value.into().map(|value| format!("{value:.places$}")))
}

pub fn percent(value: Option<f64>) -> String {
    or_dash(value.map(|value| format!("{value:.2}%")))
}

pub fn p_value(p: f64) -> String {
    if p < 1e-4 {
        "<0.0001".to_owned()
    } else {
        format!("{p:.4}")
    }
}

/// `0.95` as `95%`.
pub fn share(share: f64) -> String {
    format!("{}%", significant(100.0 * share, 6))
}
