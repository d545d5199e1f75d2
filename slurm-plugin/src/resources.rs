//! Totals over the whole job, from the many ways in which sbatch lets a user ask for them.

use foretime_job::{Bytes, Cpus, Name};

#[derive(Clone, Copy, Debug)]
pub enum Memory {
    PerCpu(Bytes),
    PerNode(Bytes),
}

#[derive(Debug, Default)]
pub struct Resources {
    pub min_cpus: Option<u32>,
    pub min_nodes: Option<u32>,
    pub tasks: Option<u32>,
    pub tasks_per_node: Option<u32>,
    pub cpus_per_task: Option<u32>,
    pub sockets_per_node: Option<u32>,
    pub memory: Option<Memory>,
    /// Lists such as `gres/gpu:a100:2,gres/scratch:1`.
    pub per_job: Name,
    pub per_node: Name,
    pub per_socket: Name,
    pub per_task: Name,
}

impl Resources {
    pub fn nodes(&self) -> u32 {
        self.min_nodes.unwrap_or(1)
    }

    pub fn cpus(&self) -> Cpus {
        let for_tasks = self.tasks().saturating_mul(self.cpus_per_task.unwrap_or(1));
        Cpus(for_tasks.max(self.min_cpus.unwrap_or(1)))
    }

    pub fn memory(&self) -> Option<Bytes> {
        self.memory.map(|memory| match memory {
            Memory::PerCpu(each) => each.times(self.cpus().0),
            Memory::PerNode(each) => each.times(self.nodes()),
        })
    }

    /// Each option describes the same GPUs, so they do not add up.
    pub fn gpus(&self) -> u32 {
        let sockets = self
            .nodes()
            .saturating_mul(self.sockets_per_node.unwrap_or(1));
        let asks = [
            (&self.per_job, 1),
            (&self.per_node, self.nodes()),
            (&self.per_socket, sockets),
            (&self.per_task, self.tasks()),
        ];
        let totals = asks.map(|(list, times)| gpus_in(list).saturating_mul(times));
        totals.into_iter().fold(0, u32::max)
    }

    fn tasks(&self) -> u32 {
        let spread = self
            .nodes()
            .saturating_mul(self.tasks_per_node.unwrap_or(1));
        self.tasks.unwrap_or(spread)
    }
}

/// Slurm's releases spell an entry `gres:gpu:2`, `gres/gpu:2` or `gres/gpu=2`, with or without a
/// type and a count.
fn gpus_in(list: &str) -> u32 {
    let counts = list.split(',').filter_map(|entry| {
        let mut parts = entry
            .split([':', '/', '='])
            .skip_while(|&part| part == "gres");
        parts.next().filter(|&name| name == "gpu")?;
        Some(
            parts
                .last()
                .and_then(|count| count.parse().ok())
                .unwrap_or(1),
        )
    });
    counts.fold(0, u32::saturating_add)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn gpus_are_counted_in_every_releases_spelling() {
        for (list, gpus) in [
            ("", 0),
            ("gres:gpu:2", 2),
            ("gres/gpu", 1),
            ("gres/gpu:a100", 1),
            ("gres/gpu:a100:2,gres/gpu:v100:3,gres/gpumem:16", 5),
            ("cpu=4,gres/gpu=2", 2),
        ] {
            assert_eq!(gpus_in(list), gpus, "{list}");
        }
    }

    #[test]
    fn amounts_for_each_node_task_or_cpu_become_totals() {
        let resources = Resources {
            min_nodes: Some(2),
            tasks_per_node: Some(3),
            cpus_per_task: Some(4),
            memory: Some(Memory::PerCpu(Bytes::MIB)),
            per_node: "gres/gpu:3".into(),
            per_task: "gres/gpu:1".into(),
            ..Resources::default()
        };
        assert_eq!(resources.cpus(), Cpus(24));
        assert_eq!(resources.memory(), Some(Bytes::MIB.times(24)));
        assert_eq!(resources.gpus(), 6);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn huge_requests_saturate(nodes in 1..u32::MAX, each: u32) {
            let per_node = format!("gres/gpu:{each}").into();
            let resources = Resources { min_nodes: Some(nodes), per_node, ..Resources::default() };
            let exact = u64::from(nodes) * u64::from(each);
            prop_assert_eq!(u64::from(resources.gpus()), exact.min(u32::MAX.into()));
        }
    }
}
