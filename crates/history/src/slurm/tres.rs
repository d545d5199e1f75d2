//! Slurm's lists of trackable resources: `cpu=4,gres/gpu=1,mem=8G,node=1`.

use foretime_job::Bytes;

use super::row::count;

#[derive(Default)]
pub(super) struct Tres<'a> {
    cpu: &'a str,
    node: &'a str,
    mem: &'a str,
    gpu_percent: &'a str,
    gpu_memory: &'a str,
    gpus: Option<u32>,
    /// The sum over `gres/gpu:a100` and the like, which some sites track in place of `gres/gpu`.
    typed_gpus: Option<u32>,
}

impl<'a> Tres<'a> {
    pub fn read(list: Option<&'a str>) -> Self {
        let mut tres = Self::default();
        for entry in list.unwrap_or_default().split(',') {
            match entry.split_once('=').unwrap_or_default() {
                ("cpu", amount) => tres.cpu = amount,
                ("node", amount) => tres.node = amount,
                ("mem", amount) => tres.mem = amount,
                ("gres/gpuutil", amount) => tres.gpu_percent = amount,
                ("gres/gpumem", amount) => tres.gpu_memory = amount,
                ("gres/gpu", amount) => tres.gpus = count(amount),
                (name, amount) if name.starts_with("gres/gpu:") => {
                    let more = count(amount).unwrap_or(0);
                    tres.typed_gpus = Some(tres.typed_gpus.unwrap_or(0).saturating_add(more));
                }
                _ => {}
            }
        }
        tres
    }

    pub fn cpus(&self) -> Option<u32> {
        count(self.cpu).filter(|&cpus| cpus > 0)
    }

    pub fn nodes(&self) -> Option<u32> {
        count(self.node).filter(|&nodes| nodes > 0)
    }

    pub fn gpus(&self) -> Option<u32> {
        self.gpus.or(self.typed_gpus)
    }

    /// With no unit a request is in MiB and usage in bytes, so `bare` says.
    pub fn memory(&self, bare: Bytes) -> Option<Bytes> {
        size(self.mem, bare)
    }

    /// Slurm writes zeros where it gathers nothing, as with MIG or without AutoDetect. So a use of
    /// zero is believed only beside some GPU memory.
    pub fn gpu_percent(&self) -> Option<f32> {
        let was_gathered = size(self.gpu_memory, Bytes(1)).is_some();
        let percent = self.gpu_percent.parse().ok()?;
        ((0.0..1e9).contains(&percent) && (percent > 0.0 || was_gathered)).then_some(percent)
    }
}

/// Zero is Slurm's word for all of a node's memory, or for none measured.
pub(super) fn size(text: &str, bare: Bytes) -> Option<Bytes> {
    if text.is_empty() {
        return None;
    }
    Bytes::parse(text, bare).ok().filter(|size| size.0 > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_use_of_zero_is_measured_only_beside_some_gpu_memory() {
        let percent = |list| Tres::read(Some(list)).gpu_percent();
        assert_eq!(percent("gres/gpuutil=0"), None);
        assert_eq!(percent("gres/gpumem=0,gres/gpuutil=0"), None);
        assert_eq!(percent("gres/gpumem=512M,gres/gpuutil=0"), Some(0.0));
        assert_eq!(percent("gres/gpuutil=85"), Some(85.0));
    }
}
