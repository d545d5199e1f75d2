//! Logins by uid, kept in memory because a directory server can be slower than a submission waits.

use std::collections::HashMap;

use foretime_job::Name;
use nix::unistd::User;
use parking_lot::RwLock;

#[derive(Default)]
pub struct Logins(RwLock<HashMap<u32, Name>>);

impl Logins {
    pub fn known(&self, uid: u32) -> Option<Name> {
        self.0.read().get(&uid).cloned()
    }

    /// Asks the system, which may take long. A uid with no login goes by its number.
    pub fn look_up(&self, uid: u32) -> Name {
        let Ok(Some(user)) = User::from_uid(uid.into()) else {
            return uid.to_string().into();
        };
        let login = Name::from(user.name);
        self.remember(uid, &login);
        login
    }

    pub fn remember(&self, uid: u32, login: &Name) {
        if self.0.read().get(&uid) != Some(login) {
            self.0.write().insert(uid, login.clone());
        }
    }
}
