//! A `TextMap` tells all keys apart.

use regather_record::TextMap;

#[test]
fn keys_that_differ_in_length_or_in_any_one_byte_are_distinct() {
    let mut keys = Vec::new();
    for length in 0..20 {
        keys.push(vec![0_u8; length]);
        for (at, byte) in (0..length).flat_map(|at| [(at, 1), (at, 0xff)]) {
            let mut key = vec![0; length];
            key[at] = byte;
            keys.push(key);
        }
    }
    let map: TextMap<usize> = keys.iter().zip(0..).collect();
    assert!(keys.iter().zip(0..).all(|(key, number)| map.get(key) == Some(&number)));
    assert_eq!(map.get([2]), None);
}
