//! The kernel's vector width, and packing numbers into vectors.

use hectad_latent::simd::{self, Lanes};

/// The number of elements in a vector.
pub const LANE_COUNT: usize = 8;

pub type F64x8 = Lanes<LANE_COUNT>;
pub type Probability = simd::Probability<LANE_COUNT>;

/// Packs `value` of each item into vectors, padded with zeros.
#[inline]
pub fn pack_lanes<T>(items: &[T], value: impl Fn(&T) -> f64) -> impl Iterator<Item = F64x8> {
    items
        .chunks(LANE_COUNT)
        .map(move |chunk| match chunk.first_chunk::<LANE_COUNT>() {
            Some(full_vector) => F64x8::from_fn(|i| value(&full_vector[i])),
            None => F64x8::from_fn(|i| chunk.get(i).map_or(0.0, &value)),
        })
}

/// `count` ones, padded with zeros.
pub fn pack_ones(value_count: usize) -> Vec<F64x8> {
    let mut lanes = vec![F64x8::ONE; value_count.div_ceil(LANE_COUNT)];
    if let Some(last_lanes) = lanes.get_mut(value_count / LANE_COUNT) {
        last_lanes.0[value_count % LANE_COUNT..].fill(0.0);
    }
    lanes
}

/// Resizes a reused buffer to `len` zero vectors.
#[inline(always)]
pub fn resize_zeroed(buffer: &mut Vec<F64x8>, len: usize) {
    buffer.clear();
    buffer.resize(len, F64x8::ZERO);
}

/// The element of `values` with the index `lane`, counted across vectors.
#[inline(always)]
pub fn get_lane_mut(values: &mut [F64x8], lane: u16) -> &mut f64 {
    &mut values[usize::from(lane) / LANE_COUNT].0[usize::from(lane) % LANE_COUNT]
}

/// Adds each of `values` to the element of `target` that `lanes` gives for it.
#[inline(always)]
pub fn scatter_lanes(values: &[F64x8], lanes: &[u16], target: &mut [F64x8]) {
    for (values, lanes) in values.iter().zip(lanes.chunks(LANE_COUNT)) {
        for (value, &lane) in values.0.iter().zip(lanes) {
            *get_lane_mut(target, lane) += value;
        }
    }
}

/// Replaces `target` with the elements `lanes` of `values`.
#[inline(always)]
pub fn gather_lanes(values: &[F64x8], lanes: &[u16], target: &mut Vec<F64x8>) {
    resize_zeroed(target, lanes.len().div_ceil(LANE_COUNT));
    for (target, lanes) in target.iter_mut().zip(lanes.chunks(LANE_COUNT)) {
        for (target, &lane) in target.0.iter_mut().zip(lanes) {
            *target = values[usize::from(lane) / LANE_COUNT].0[usize::from(lane) % LANE_COUNT];
        }
    }
}
