//! The resource limits that the operating system puts on this process.

const MIB: u64 = 1 << 20;

/// Memory for the program and the work of its first thread.
const BASE_MEMORY: u64 = 192 * MIB;

/// Memory for another thread's stack and buffers.
const MEMORY_PER_THREAD: u64 = 32 * MIB;

/// glibc reserves 64 MiB of address space for each thread's arena, and twice that to align it.
const ADDRESS_SPACE_PER_THREAD: u64 = 128 * MIB + MEMORY_PER_THREAD;

/// The soft limits of `ulimit`, each `None` if unlimited. Regather reads them and never sets them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProcessLimits {
    /// Bytes of address space.
    pub address_space: Option<u64>,
    /// Bytes of writable private memory.
    pub data: Option<u64>,
    /// Open file descriptors.
    pub open_files: Option<u64>,
}

impl ProcessLimits {
    /// The limits at this moment.
    pub fn read() -> ProcessLimits {
        cfg_select! {
            unix => {
                use rustix::process::{Resource, getrlimit};
                ProcessLimits {
                    address_space: getrlimit(Resource::As).current,
                    data: getrlimit(Resource::Data).current,
                    open_files: getrlimit(Resource::Nofile).current,
                }
            }
            _ => { ProcessLimits::default() }
        }
    }

    /// The lower of the two limits on memory, in bytes.
    pub fn memory(self) -> Option<u64> {
        self.address_space.into_iter().chain(self.data).min()
    }

    /// How many threads fit in the limits; at least one. A failed allocation aborts the process,
    /// so the threads cannot be started until one fails.
    pub fn compute_max_threads(self) -> usize {
        let count_threads = |limit: Option<u64>, per_thread: u64| {
            limit.map_or(u64::MAX, |limit| 1 + limit.saturating_sub(BASE_MEMORY) / per_thread)
        };
        let thread_count = count_threads(self.address_space, ADDRESS_SPACE_PER_THREAD)
            .min(count_threads(self.data, MEMORY_PER_THREAD));
        usize::try_from(thread_count).unwrap_or(usize::MAX)
    }
}
