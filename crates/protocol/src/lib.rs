//! The messages between foretime's programs, as plain serde types. They are a contract: a later
//! release may add keys, and a reader ignores those that it does not know.

mod agent;
mod calls;
mod estimate;
mod records;
mod site;
pub mod socket;
mod tag;
mod withheld;

pub use agent::{FindNetwork, FoundNetwork, Health, Report, Reports, Verdict};
pub use calls::{
    AgentStatus, Backup, Call, Forget, GetStatus, Import, Imported, MAX_BODY, Pause, Resume,
    Status, Stop,
};
pub use estimate::{Action, Change, Estimate};
pub use records::{Cursor, Detail, Filter, ListJobs, Page, Record, ShowJob};
pub use site::{SlurmSettings, SlurmVersion};
pub use tag::{Tag, TagField, Token};
pub use withheld::Withheld;
