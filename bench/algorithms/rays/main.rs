//! Small structs of floats: rays that bounce among spheres. The size is the side of the picture.

#[path = "../../library/common.rs"]
pub mod common;

#[derive(Clone, Copy)]
struct Vector {
    x: f64,
    y: f64,
    z: f64,
}

struct Sphere {
    centre: Vector,
    radius: f64,
}

fn minus(a: Vector, b: Vector) -> Vector {
    Vector { x: a.x - b.x, y: a.y - b.y, z: a.z - b.z }
}

fn times(a: Vector, by: f64) -> Vector {
    Vector { x: a.x * by, y: a.y * by, z: a.z * by }
}

fn dot(a: Vector, b: Vector) -> f64 {
    a.x * b.x + a.y * b.y + a.z * b.z
}

fn unit(a: Vector) -> Vector {
    times(a, 1.0 / dot(a, a).sqrt())
}

fn hit(sphere: &Sphere, from: Vector, toward: Vector) -> Option<f64> {
    let offset = minus(sphere.centre, from);
    let along = dot(offset, toward);
    let square = along * along - dot(offset, offset) + sphere.radius * sphere.radius;
    if square < 0.0 {
        return None;
    }
    Some(along - square.sqrt()).filter(|&value| value > 0.001)
}

fn light(spheres: &[Sphere], from: Vector, toward: Vector, bounces: i64) -> f64 {
    let (mut nearest_at, mut found) = (1e9, None);
    for sphere in spheres {
        if let Some(value) = hit(sphere, from, toward).filter(|&value| value < nearest_at) {
            (nearest_at, found) = (value, Some(sphere));
        }
    }
    let Some(sphere) = found.filter(|_| bounces > 0) else { return 1.0 + toward.y };
    let point = minus(from, times(toward, -nearest_at));
    let normal = unit(minus(point, sphere.centre));
    0.7 * light(spheres, point, minus(toward, times(normal, 2.0 * dot(toward, normal))), bounces - 1)
}

fn main() {
    let centre = |i: i32| Vector { x: f64::from(i % 6) - 2.5, y: f64::from(i / 6) - 1.5, z: f64::from(5 + i % 2) };
    let spheres: Vec<_> = (0..24).map(|i| Sphere { centre: centre(i), radius: 0.45 }).collect();
    let (size, mut sum) = (common::size() as i64, 0.0);
    for pixel in 0..size * size {
        let [x, y] = [pixel % size, pixel / size].map(|part| part as f64 / size as f64 - 0.5);
        sum += light(&spheres, Vector { x: 0.0, y: 0.0, z: 0.0 }, unit(Vector { x, y, z: 1.0 }), 4);
    }
    println!("{}", sum as i64);
}
