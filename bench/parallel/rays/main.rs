//! Traces a picture of mirrored spheres, a row to each item.

#[path = "../../library/common.rs"]
pub mod common;

use rayon::prelude::*;

#[derive(Clone, Copy)]
struct Vector {
    x: f64,
    y: f64,
    z: f64,
}

struct Sphere {
    centre: Vector,
    radius: f64,
    shade: f64,
}

impl Vector {
    fn plus(self, other: Self, times: f64) -> Self {
        Self { x: self.x + other.x * times, y: self.y + other.y * times, z: self.z + other.z * times }
    }

    fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    fn unit(self) -> Self {
        let length = self.dot(self).sqrt();
        Self { x: self.x / length, y: self.y / length, z: self.z / length }
    }
}

fn trace(spheres: &[Sphere], from: Vector, way: Vector, bounces: i64) -> f64 {
    let (mut nearest, mut hit) = (1e9, None);
    for sphere in spheres {
        let apart = from.plus(sphere.centre, -1.0);
        let along = apart.dot(way);
        let square = along * along - apart.dot(apart) + sphere.radius * sphere.radius;
        if square > 0.0 {
            let distance = -along - square.sqrt();
            if distance > 1e-6 && distance < nearest {
                (nearest, hit) = (distance, Some(sphere));
            }
        }
    }
    let Some(sphere) = hit.filter(|_| bounces > 0) else { return 0.5 + 0.5 * way.y };
    let point = from.plus(way, nearest);
    let normal = point.plus(sphere.centre, -1.0).unit();
    sphere.shade * trace(spheres, point, way.plus(normal, -2.0 * way.dot(normal)), bounces - 1)
}

fn fraction(index: usize) -> f64 {
    (common::random(index) % 1000) as f64 / 1000.0
}

fn main() {
    let side = common::size();
    let sphere = |at: usize| Sphere {
        centre: Vector {
            x: 12.0 * fraction(4 * at) - 6.0,
            y: 12.0 * fraction(4 * at + 1) - 6.0,
            z: 8.0 + 6.0 * fraction(4 * at + 2),
        },
        radius: 0.5 + fraction(4 * at + 3),
        shade: 0.9,
    };
    let spheres = Vec::from_iter((0..40).map(sphere));
    let pixel = |x: usize, y: usize| {
        let way = Vector { x: x as f64 / side as f64 - 0.5, y: y as f64 / side as f64 - 0.5, z: 0.8 }.unit();
        (255.0 * trace(&spheres, Vector { x: 0.0, y: 0.0, z: 0.0 }, way, 6)) as u8
    };
    let rows: Vec<Vec<u8>> = (0..side).into_par_iter().map(|y| (0..side).map(|x| pixel(x, y)).collect()).collect();
    println!("{}", rows.iter().flatten().map(|&pixel| i64::from(pixel)).sum::<i64>());
}
