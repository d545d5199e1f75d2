//! What a history cannot say about itself.

use jiff::tz::TimeZone;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The names of sacct's columns, in order, for output that has no header.
    pub columns: Option<Vec<String>>,
    /// The zone that local times are in; this machine's where unset.
    pub time_zone: Option<TimeZone>,
    /// How to take `01/02/2024`. Where unset, the history must settle it.
    pub date_order: Option<DateOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}
