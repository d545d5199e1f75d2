//! One self-contained HTML page with figures, tables and charts. It knows nothing of jobs.
//!
//! A [`Page`] displays as HTML and a [`Chart`] as a stand-alone SVG file. All text reaches them
//! through auto-escaping templates, and neither loads anything or runs a script.

mod chart;
pub mod number;
mod page;
mod table;

pub use chart::{Axis, Bars, Chart, Color, HeatMap, Plot, Rectangle, Series};
pub use page::{Block, Figure, Page, Section};
pub use table::{Column, Table};
