//! Small structs by value: casts rays at spheres, and follows their reflections. The size is the side of the picture.

#[derive(Clone, Copy)]
struct Vector {
    x: f64,
    y: f64,
    z: f64,
}

struct Ray {
    from: Vector,
    toward: Vector,
}

#[derive(Clone, Copy)]
struct Sphere {
    center: Vector,
    radius: f64,
}

struct Hit {
    distance: f64,
    sphere: Sphere,
}

fn plus(a: Vector, b: Vector) -> Vector {
    Vector { x: a.x + b.x, y: a.y + b.y, z: a.z + b.z }
}

fn times(a: Vector, factor: f64) -> Vector {
    Vector { x: a.x * factor, y: a.y * factor, z: a.z * factor }
}

fn dot(a: Vector, b: Vector) -> f64 {
    a.x * b.x + a.y * b.y + a.z * b.z
}

fn unit(a: Vector) -> Vector {
    times(a, 1.0 / dot(a, a).sqrt())
}

fn distance_to(ray: &Ray, sphere: &Sphere) -> Option<f64> {
    let offset = plus(sphere.center, times(ray.from, -1.0));
    let along = dot(offset, ray.toward);
    let square = along * along - dot(offset, offset) + sphere.radius * sphere.radius;
    if square < 0.0 {
        return None;
    }
    Some(along - square.sqrt()).filter(|&value| value > 0.0001)
}

fn first_hit(ray: &Ray, scene: &[Sphere]) -> Option<Hit> {
    let (mut best, mut least) = (None, 1.0e30);
    for &sphere in scene {
        if let Some(distance) = distance_to(ray, &sphere).filter(|&distance| distance < least) {
            least = distance;
            best = Some(Hit { distance, sphere });
        }
    }
    best
}

fn brightness(ray: &Ray, scene: &[Sphere], bounces: i64) -> f64 {
    match first_hit(ray, scene) {
        Some(hit) if bounces > 0 => {
            let from = plus(ray.from, times(ray.toward, hit.distance));
            let normal = unit(plus(from, times(hit.sphere.center, -1.0)));
            let toward = plus(ray.toward, times(normal, -2.0 * dot(ray.toward, normal)));
            0.8 * brightness(&Ray { from, toward }, scene, bounces - 1)
        }
        _ => 0.5 + 0.5 * ray.toward.y,
    }
}

fn main() {
    let size: usize = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(1);
    let center = |i: i32| Vector { x: f64::from(i % 4) - 1.5, y: f64::from(i / 4) - 1.5, z: 4.0 + f64::from(i % 3) };
    let scene: Vec<_> = (0..16).map(|i| Sphere { center: center(i), radius: 0.48 }).collect();
    let eye = Vector { x: 0.0, y: 0.0, z: 0.0 };
    let mut total = 0.0;
    for row in 0..size {
        for column in 0..size {
            let toward = Vector { x: column as f64 / size as f64 - 0.5, y: row as f64 / size as f64 - 0.5, z: 1.0 };
            total += brightness(&Ray { from: eye, toward: unit(toward) }, &scene, 4);
        }
    }
    println!("{}", (total * 1000.0) as i64);
}
