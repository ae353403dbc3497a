//! Vectors of three coordinates, on the host.

pub type Vector3 = [f64; 3];

pub fn dot(a: Vector3, b: Vector3) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub fn cross(a: Vector3, b: Vector3) -> Vector3 {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

pub fn minus(a: Vector3, b: Vector3) -> Vector3 {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

pub fn length(vector: Vector3) -> f64 {
    dot(vector, vector).sqrt()
}

/// Adding 0 turns -0 into 0.
pub fn unit(vector: Vector3) -> Vector3 {
    vector.map(|part| part / length(vector) + 0.0)
}

/// The columns of the inverse of a matrix with these rows, or `None` if they lie in one plane but for rounding.
pub fn duals([a, b, c]: [Vector3; 3]) -> Option<[Vector3; 3]> {
    let volume = dot(a, cross(b, c));
    (volume.abs() > 1e-9 * length(a) * length(b) * length(c))
        .then(|| [cross(b, c), cross(c, a), cross(a, b)].map(|normal| normal.map(|part| part / volume)))
}
