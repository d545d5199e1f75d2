//! The node's InfiniBand traffic. RDMA bypasses the kernel, so the ports' own counters are all that
//! tells of it, and they cannot tell one job from another.

use std::fs;
use std::path::{Path, PathBuf};

use foretime_classify::Traffic;

/// The counters are in words of four bytes.
const WORD: u64 = 4;

pub struct Ports {
    folders: Vec<PathBuf>,
    /// Words received and sent on each port, at the last reading.
    last: Vec<Option<[u64; 2]>>,
}

impl Ports {
    /// `adapters` is /sys/class/infiniband.
    pub fn find(adapters: &Path) -> Self {
        let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
        let ports = list(adapters.into()).flat_map(|adapter| list(adapter.path().join("ports")));
        let counters = ports.map(|port| port.path().join("counters"));
        let folders: Vec<_> = counters.filter(|folder| folder.is_dir()).collect();
        let last = vec![None; folders.len()];
        Self { folders, last }
    }

    /// The bytes since the last reading, unless there is none to go by.
    pub fn read(&mut self) -> Option<Traffic> {
        let mut total = None;
        for (folder, last) in self.folders.iter().zip(&mut self.last) {
            let words = |name| {
                fs::read_to_string(folder.join(name))
                    .ok()?
                    .trim()
                    .parse()
                    .ok()
            };
            let now = words("port_rcv_data").zip(words("port_xmit_data"));
            if let (Some(before), Some((received, sent))) = (*last, now) {
                // A fabric manager may reset the counters at any time.
                let bytes = |now: u64, before| now.saturating_sub(before).saturating_mul(WORD);
                *total.get_or_insert_default() += Traffic {
                    read: bytes(received, before[0]),
                    write: bytes(sent, before[1]),
                };
            }
            *last = now.map(<[u64; 2]>::from);
        }
        total
    }

    /// Disowns the traffic up to the next reading.
    pub fn forget(&mut self) {
        self.last.fill(None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_add_up_in_bytes_and_survive_a_reset() {
        let sysfs = tempfile::tempdir().unwrap();
        let set = |adapter: &str, received: u64, sent: u64| {
            let folder = sysfs.path().join(adapter).join("ports/1/counters");
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("port_rcv_data"), format!("{received}\n")).unwrap();
            fs::write(folder.join("port_xmit_data"), format!("{sent}\n")).unwrap();
        };
        let traffic = |read, write| Some(Traffic { read, write });
        set("mlx5_0", 1000, 2000);
        set("mlx5_1", 50, 50);
        let mut ports = Ports::find(sysfs.path());
        assert_eq!(ports.read(), None);
        set("mlx5_0", 1100, 2300);
        set("mlx5_1", 51, 50);
        assert_eq!(ports.read(), traffic(404, 1200));
        set("mlx5_0", 0, 0);
        assert_eq!(ports.read(), traffic(0, 0));
        ports.forget();
        set("mlx5_0", 9000, 9000);
        assert_eq!(ports.read(), None);
    }
}
