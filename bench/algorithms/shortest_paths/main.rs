//! Graphs: Dijkstra's algorithm with a binary heap. The size is the number of starting points.

#[path = "../../library/common.rs"]
pub mod common;

const NODES: usize = 20000;
const FAR: i64 = 1 << 60;

#[derive(Clone, Copy)]
struct Edge {
    to: usize,
    weight: i64,
}

#[derive(Clone, Copy)]
struct Entry {
    cost: i64,
    node: usize,
}

struct Heap {
    entries: Vec<Entry>,
    count: usize,
}

impl Heap {
    fn insert(&mut self, entry: Entry) {
        let mut at = self.count;
        self.count += 1;
        while at > 0 && self.entries[(at - 1) / 2].cost > entry.cost {
            self.entries[at] = self.entries[(at - 1) / 2];
            at = (at - 1) / 2;
        }
        self.entries[at] = entry;
    }

    fn take(&mut self) -> Entry {
        let top = self.entries[0];
        self.count -= 1;
        let (last, mut at) = (self.entries[self.count], 0);
        while 2 * at + 1 < self.count {
            let mut child = 2 * at + 1;
            if child + 1 < self.count && self.entries[child + 1].cost < self.entries[child].cost {
                child += 1;
            }
            if self.entries[child].cost >= last.cost {
                break;
            }
            self.entries[at] = self.entries[child];
            at = child;
        }
        self.entries[at] = last;
        top
    }
}

fn total_cost(graph: &[Vec<Edge>], start: usize) -> i64 {
    let mut costs = vec![FAR; NODES];
    let mut heap = Heap { entries: vec![Entry { cost: 0, node: 0 }; 6 * NODES], count: 0 };
    let mut total = 0;
    costs[start] = 0;
    heap.insert(Entry { cost: 0, node: start });
    while heap.count > 0 {
        let here = heap.take();
        if here.cost > costs[here.node] {
            continue;
        }
        total += here.cost;
        for edge in &graph[here.node] {
            let cost = here.cost + edge.weight;
            if cost < costs[edge.to] {
                costs[edge.to] = cost;
                heap.insert(Entry { cost, node: edge.to });
            }
        }
    }
    total
}

fn main() {
    let mut graph = vec![Vec::new(); NODES];
    for i in 0..5 * NODES {
        let bits = (common::random(i) >> 8) as i64;
        graph[i % NODES].push(Edge { to: bits as usize % NODES, weight: 1 + (bits >> 32) % 100 });
    }
    println!("{}", (0..common::size()).map(|start| total_cost(&graph, start)).sum::<i64>());
}
