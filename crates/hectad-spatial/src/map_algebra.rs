//! Arithmetic on maps that have a value for each polygon, with NaN for none.

/// Rounds each of `values` to a multiple of `1 / steps`, without negative zeros.
pub fn round_values(values: &mut [f32], steps: f32) {
    // Adding this leaves no bits for a fraction, which is quicker than `round`.
    const ROUNDING_BIAS: f32 = 12_582_912.0;
    values
        .iter_mut()
        .for_each(|value| *value = (*value * steps + ROUNDING_BIAS - ROUNDING_BIAS) / steps);
}

/// Adds `map` to `sums`. NaN is a missing value in both.
pub fn add_map(sums: &mut [f64], map: &[f32]) {
    for (sum, &value) in sums
        .iter_mut()
        .zip(map)
        .filter(|(_, value)| !value.is_nan())
    {
        *sum = f64::from(value) + if sum.is_nan() { 0.0 } else { *sum };
    }
}

/// For each group of indices, the mean of the values that `map` has at them.
pub fn average_groups(map: &[f32], groups: &[std::ops::Range<usize>]) -> Vec<Option<f64>> {
    let average = |group: &std::ops::Range<usize>| {
        let values = map[group.clone()].iter().filter(|value| !value.is_nan());
        let (sum, count) = values.fold((0.0, 0.0), |(sum, count), &value| {
            (sum + f64::from(value), count + 1.0)
        });
        (count > 0.0).then(|| sum / count)
    };
    groups.iter().map(average).collect()
}
