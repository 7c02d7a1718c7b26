//! String building: writes records as JSON, and then escapes that text as HTML. The size is the number of pages.

use std::fmt::Write;

const NAMES: [&str; 4] = ["ada", "b<b>", "c & d", "edsger"];

struct Record {
    id: i64,
    name: &'static str,
    tags: Vec<i64>,
}

/// The Park-Miller generator.
fn next_random(seed: &mut i64) -> i64 {
    *seed = *seed * 48271 % 2147483647;
    *seed
}

fn random_record(seed: &mut i64) -> Record {
    let tags = (0..next_random(seed) % 5).map(|_| next_random(seed) % 1000).collect();
    Record { id: next_random(seed), name: NAMES[next_random(seed) as usize % 4], tags }
}

fn write_record(page: &mut String, record: &Record) {
    _ = write!(page, "{{id: {}, name: '{}', tags: [", record.id, record.name);
    for (i, tag) in record.tags.iter().enumerate() {
        if i > 0 {
            *page += ", ";
        }
        _ = write!(page, "{tag}");
    }
    *page += "]}\n";
}

fn escaped(page: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for byte in page.bytes() {
        match byte {
            b'<' => bytes.extend(b"&lt;"),
            b'>' => bytes.extend(b"&gt;"),
            b'&' => bytes.extend(b"&amp;"),
            _ => bytes.push(byte),
        }
    }
    bytes
}

fn main() {
    let size: usize = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(1);
    let (mut seed, mut total) = (42, 0);
    for i in 0..size {
        let mut page = String::new();
        for _ in 0..100 {
            write_record(&mut page, &random_record(&mut seed));
        }
        let bytes = escaped(&page);
        total += bytes.len() + usize::from(bytes[i % bytes.len()]);
    }
    println!("{total}");
}
