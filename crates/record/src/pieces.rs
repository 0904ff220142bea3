//! How much to hand the system in one write.

/// Cuts bytes that are bound for a file into pieces to be written in turn.
///
/// Linux caches a large write in huge pages. A virtual machine often has to win those back from
/// its host first, which made writes of 2 MiB ten times slower a byte than these.
pub fn pieces(bytes: &[u8]) -> std::slice::Chunks<'_, u8> {
    bytes.chunks(64 << 10)
}
