//! Graphs: Dijkstra's shortest paths with a binary heap, in a random graph. The size is the number of sources.

const NODES: usize = 4000;
const DEGREE: usize = 8;
const FAR: i64 = 1000000000;

#[derive(Clone)]
struct Edge {
    to: usize,
    weight: i64,
}

struct Entry {
    distance: i64,
    node: usize,
}

struct Heap {
    entries: Vec<Entry>,
}

/// The Park-Miller generator.
fn next_random(seed: &mut i64) -> i64 {
    *seed = *seed * 48271 % 2147483647;
    *seed
}

impl Heap {
    fn add(&mut self, entry: Entry) {
        let mut at = self.entries.len();
        self.entries.push(entry);
        while at > 0 {
            let parent = (at - 1) / 2;
            if self.entries[parent].distance <= self.entries[at].distance {
                break;
            }
            self.entries.swap(parent, at);
            at = parent;
        }
    }

    fn take_least(&mut self) -> Option<Entry> {
        let count = self.entries.len().checked_sub(1)?;
        let least = self.entries.swap_remove(0);
        let mut at = 0;
        while 2 * at + 1 < count {
            let mut child = 2 * at + 1;
            if child + 1 < count && self.entries[child + 1].distance < self.entries[child].distance {
                child += 1;
            }
            if self.entries[at].distance <= self.entries[child].distance {
                break;
            }
            self.entries.swap(at, child);
            at = child;
        }
        Some(least)
    }
}

fn distances(graph: &[Vec<Edge>], source: usize) -> Vec<i64> {
    let mut best = vec![FAR; graph.len()];
    let mut heap = Heap { entries: Vec::new() };
    best[source] = 0;
    heap.add(Entry { distance: 0, node: source });
    while let Some(entry) = heap.take_least() {
        if entry.distance > best[entry.node] {
            continue;
        }
        for edge in &graph[entry.node] {
            let distance = entry.distance + edge.weight;
            if distance < best[edge.to] {
                best[edge.to] = distance;
                heap.add(Entry { distance, node: edge.to });
            }
        }
    }
    best
}

fn main() {
    let size: usize = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(1);
    let mut seed = 42;
    let mut graph = vec![Vec::new(); NODES];
    for i in 0..NODES * DEGREE {
        let to = next_random(&mut seed) as usize % NODES;
        graph[i % NODES].push(Edge { to, weight: 1 + next_random(&mut seed) % 100 });
    }
    let reached = (0..size).flat_map(|source| distances(&graph, source % NODES)).filter(|&distance| distance < FAR);
    println!("{}", reached.sum::<i64>());
}
