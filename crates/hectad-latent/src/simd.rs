//! Fixed-width vectors, with the elementary functions that likelihoods need.
//!
//! Every operation is inlined, so it compiles to the instruction set of the calling function, which
//! `multiversion` selects at run time. Results are identical on every instruction set.
//!
//! `exp` writes x = k ln 2 + r and sums the Taylor series of exp(r). `ln` writes x = 2^k m and sums
//! the series of 2 atanh((m - 1)/(m + 1)). Both are accurate to about 1e-15.

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

/// `N` numbers that are processed together. `N` must be a power of two.
#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(C, align(32))]
pub struct Lanes<const N: usize, T = f64>(pub [T; N]);

/// The number of columns in a [`Block`].
pub const BLOCK_WIDTH: usize = 8;

/// Consecutive columns of a matrix, in single precision.
pub type Block = Lanes<BLOCK_WIDTH, f32>;

/// A probability with its complement, each to full precision.
#[derive(Debug, Clone, Copy, Default)]
pub struct Probability<const N: usize> {
    /// The probability.
    pub value: Lanes<N>,
    /// One minus the probability.
    pub complement: Lanes<N>,
    /// `exp(-|logit|)`. The log-probability is `min(logit, 0) - ln(1 + minor_odds)`.
    pub minor_odds: Lanes<N>,
}

/// Adding this to a small number leaves its nearest integer in the low mantissa bits.
const ROUNDING_BIAS: f64 = 1.5 * (1u64 << 52) as f64;
const LN_2_REMAINDER: f64 = 2.319_046_813_846_299_6e-17;

impl<const N: usize, T: Copy + Default> Lanes<N, T> {
    /// `value` in every lane.
    #[inline(always)]
    pub const fn splat(value: T) -> Self {
        Self([value; N])
    }

    /// `lane(index)` in each lane.
    #[inline(always)]
    pub fn from_fn(mut lane: impl FnMut(usize) -> T) -> Self {
        let mut values = [T::default(); N];
        let mut index = 0;
        while index < N {
            values[index] = lane(index);
            index += 1;
        }
        Self(values)
    }

    /// The lanes repeated, or truncated, to a length of `M`.
    #[inline(always)]
    pub fn cycle<const M: usize>(self) -> Lanes<M, T> {
        Lanes::from_fn(
            #[inline(always)]
            |i| self.0[i % N],
        )
    }

    /// Applies `function` to each lane.
    #[inline(always)]
    pub fn map<U: Copy + Default>(self, function: impl Fn(T) -> U) -> Lanes<N, U> {
        Lanes::from_fn(
            #[inline(always)]
            |i| function(self.0[i]),
        )
    }
}

impl<const N: usize, T: Copy + Default> Default for Lanes<N, T> {
    #[inline(always)]
    fn default() -> Self {
        Self::splat(T::default())
    }
}

impl Block {
    /// Adds `factor * source`, rounded once.
    #[inline(always)]
    pub fn add_scaled(&mut self, source: Self, factor: f32) {
        *self = Self::from_fn(
            #[inline(always)]
            |i| source.0[i].mul_add(factor, self.0[i]),
        );
    }
}

impl<const N: usize> Lanes<N> {
    /// Zero in every lane.
    pub const ZERO: Self = Self::splat(0.0);
    /// One in every lane.
    pub const ONE: Self = Self::splat(1.0);
    /// The logarithm of 2 in every lane.
    pub const LN_2: Self = Self::splat(std::f64::consts::LN_2);

    /// The first `N` of `values`, with `padding` after the last.
    #[inline(always)]
    pub fn load_padded(values: &[f64], padding: f64) -> Self {
        match values.first_chunk() {
            Some(&full_vector) => Self(full_vector),
            None => Self::from_fn(|i| *values.get(i).unwrap_or(&padding)),
        }
    }

    /// Writes as many lanes as `output` has room for.
    #[inline(always)]
    pub fn store(self, output: &mut [f64]) {
        match output.first_chunk_mut() {
            Some(full_vector) => *full_vector = self.0,
            None => output.copy_from_slice(&self.0[..output.len()]),
        }
    }

    /// `self * factor + addend`, rounded once.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i| self.0[i].mul_add(factor.0[i], addend.0[i]),
        )
    }

    /// `if_true` where `self` is above zero, else `if_false`.
    #[inline(always)]
    pub fn select_if_positive(self, if_true: Self, if_false: Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i| {
                if self.0[i] > 0.0 {
                    if_true.0[i]
                } else {
                    if_false.0[i]
                }
            },
        )
    }

    /// The elementwise maximum. A NaN in `self` propagates.
    #[inline(always)]
    pub fn max(self, minimum: f64) -> Self {
        self.map(
            #[inline(always)]
            |value| if minimum > value { minimum } else { value },
        )
    }

    /// The elementwise minimum. A NaN in `self` propagates.
    #[inline(always)]
    pub fn min(self, maximum: f64) -> Self {
        self.map(
            #[inline(always)]
            |value| if maximum < value { maximum } else { value },
        )
    }

    /// Each lane restricted to `min..=max`. A NaN propagates.
    #[inline(always)]
    pub fn clamp(self, min: f64, max: f64) -> Self {
        self.max(min).min(max)
    }

    /// The absolute value of each lane.
    #[inline(always)]
    pub fn abs(self) -> Self {
        self.map(f64::abs)
    }

    /// The square root of each lane.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.map(f64::sqrt)
    }

    /// Each lane in single precision.
    #[inline(always)]
    pub fn to_f32(self) -> [f32; N] {
        self.map(
            #[inline(always)]
            |value| value as f32,
        )
        .0
    }

    /// The sum of the consecutive groups of `M` lanes, which is the transpose of [`Self::cycle`].
    #[inline(always)]
    pub fn sum_groups<const M: usize>(self) -> Lanes<M> {
        let mut total = self.cycle::<M>();
        for group in 1..N / M {
            total += Lanes::from_fn(
                #[inline(always)]
                |i| self.0[M * group + i],
            );
        }
        total
    }

    /// The sum of the lanes, in an order that depends only on `N`.
    #[inline(always)]
    pub fn sum(self) -> f64 {
        if N < 4 {
            return self.0.iter().sum();
        }
        // Opaque, or the compiler narrows the preceding arithmetic to two lanes to suit this sum.
        let partial_sums = std::hint::black_box(self.sum_groups::<4>()).0;
        (partial_sums[0] + partial_sums[2]) + (partial_sums[1] + partial_sums[3])
    }

    /// The exponential, for arguments up to 700. Arguments are clamped below at -300, so that a
    /// product of two results is a normal number with a finite logarithm.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let x = self.max(-300.0);
        let shifted_exponent = x.mul_add(
            Self::splat(std::f64::consts::LOG2_E),
            Self::splat(ROUNDING_BIAS),
        );
        let exponent = shifted_exponent - Self::splat(ROUNDING_BIAS);
        let remainder = exponent.mul_add(Self::splat(-std::f64::consts::LN_2), x);
        let remainder = exponent.mul_add(Self::splat(-LN_2_REMAINDER), remainder);
        let series = remainder.evaluate_polynomial(&const { compute_exp_coefficients() });
        let power = Self::from_fn(
            #[inline(always)]
            |i| f64::from_bits(shifted_exponent.0[i].to_bits().wrapping_add(1023) << 52),
        );
        series * power
    }

    /// Splits positive normal numbers into a binary exponent and a mantissa within a factor √2 of
    /// 1.
    #[inline(always)]
    pub fn frexp(self) -> (Self, Self) {
        const SQRT_HALF_BITS: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
        const EXPONENT_CARRY: u64 = 1f64.to_bits() - SQRT_HALF_BITS;
        const MANTISSA_MASK: u64 = (1 << 52) - 1;
        let exponent = Self::from_fn(
            #[inline(always)]
            |i| {
                f64::from_bits(
                    (self.0[i].to_bits().wrapping_add(EXPONENT_CARRY) >> 52)
                        | ROUNDING_BIAS.to_bits(),
                )
            },
        ) - Self::splat(ROUNDING_BIAS + 1023.0);
        let mantissa = Self::from_fn(
            #[inline(always)]
            |i| {
                f64::from_bits(
                    (self.0[i].to_bits().wrapping_add(EXPONENT_CARRY) & MANTISSA_MASK)
                        + SQRT_HALF_BITS,
                )
            },
        );
        (exponent, mantissa)
    }

    /// The logarithm of positive normal numbers.
    #[inline(always)]
    pub fn ln(self) -> Self {
        let (exponent, mantissa) = self.frexp();
        let ratio = (mantissa - Self::ONE) / (mantissa + Self::ONE);
        let series = (ratio * ratio).evaluate_polynomial(&const { compute_atanh_coefficients() });
        exponent.mul_add(Self::LN_2, ratio * series)
    }

    /// The probability that has `self` as its logit.
    #[inline(always)]
    pub fn logistic(self) -> Probability<N> {
        let minor_odds = (-self.abs()).exp();
        let larger_probability = Self::ONE / (Self::ONE + minor_odds);
        let smaller_probability = minor_odds * larger_probability;
        Probability {
            value: self.select_if_positive(larger_probability, smaller_probability),
            complement: self.select_if_positive(smaller_probability, larger_probability),
            minor_odds,
        }
    }

    /// Horner's rule on even and odd powers separately, which halves the dependency chain.
    #[inline(always)]
    fn evaluate_polynomial<const PAIRS: usize>(self, coefficients: &[[f64; 2]; PAIRS]) -> Self {
        let square = self * self;
        let mut even_terms = Self::splat(coefficients[PAIRS - 1][0]);
        let mut odd_terms = Self::splat(coefficients[PAIRS - 1][1]);
        for pair in coefficients[..PAIRS - 1].iter().rev() {
            even_terms = even_terms.mul_add(square, Self::splat(pair[0]));
            odd_terms = odd_terms.mul_add(square, Self::splat(pair[1]));
        }
        odd_terms.mul_add(self, even_terms)
    }
}

const fn compute_exp_coefficients() -> [[f64; 2]; 7] {
    let mut pairs = [[1.0; 2]; 7];
    let mut power = 1;
    while power < 14 {
        pairs[power / 2][power % 2] = pairs[(power - 1) / 2][(power - 1) % 2] / power as f64;
        power += 1;
    }
    pairs
}

const fn compute_atanh_coefficients() -> [[f64; 2]; 5] {
    let mut pairs = [[0.0; 2]; 5];
    let mut power = 0;
    while power < 10 {
        pairs[power / 2][power % 2] = 2.0 / (2 * power + 1) as f64;
        power += 1;
    }
    pairs
}

macro_rules! impl_operator {
    ($name:ident, $method:ident, $operator:tt $(, $assign_name:ident, $assign_method:ident)?) => {
        impl<const N: usize, T: Copy + Default + $name<Output = T>> $name for Lanes<N, T> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(#[inline(always)] |i| self.0[i] $operator other.0[i])
            }
        }
        impl<const N: usize, T: Copy + Default + $name<Output = T>> $name<T> for Lanes<N, T> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self $operator Self::splat(other)
            }
        }
        $(impl<const N: usize> $assign_name for Lanes<N> {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = *self $operator other;
            }
        })?
    };
}
impl_operator!(Add, add, +, AddAssign, add_assign);
impl_operator!(Sub, sub, -, SubAssign, sub_assign);
impl_operator!(Mul, mul, *, MulAssign, mul_assign);
impl_operator!(Div, div, /);

impl<const N: usize> Neg for Lanes<N> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i| -self.0[i],
        )
    }
}

/// Call in every short loop over [`Lanes`]. The compiler would otherwise vectorise across
/// iterations too, with gathers that make the loop several times slower.
#[inline(always)]
pub fn prevent_loop_vectorisation() {
    std::hint::black_box(());
}

/// Adds `factor * source` to `target`.
#[inline(always)]
pub fn axpy(target: &mut [f64], source: &[f64], factor: f64) {
    let (target_blocks, target_tail) = target.as_chunks_mut::<4>();
    let (source_blocks, source_tail) = source.as_chunks::<4>();
    for (target, source) in target_blocks.iter_mut().zip(source_blocks) {
        prevent_loop_vectorisation();
        *target = Lanes(*source)
            .mul_add(Lanes::splat(factor), Lanes(*target))
            .0;
    }
    for (target, source) in target_tail.iter_mut().zip(source_tail) {
        *target = source.mul_add(factor, *target);
    }
}

/// Replaces `results` with the exponentials of `arguments`.
#[multiversion::multiversion(targets("x86_64+avx2+fma"))]
pub fn exponentiate(arguments: &[f64], results: &mut Vec<f64>) {
    /// The product of two results is then finite.
    const MAX_ARGUMENT: f64 = 300.0;
    results.clear();
    let (blocks, tail) = arguments.as_chunks::<8>();
    for &block in blocks {
        prevent_loop_vectorisation();
        results.extend_from_slice(&Lanes(block).min(MAX_ARGUMENT).exp().0);
    }
    let mut padded_values = [0.0; 8];
    padded_values[..tail.len()].copy_from_slice(tail);
    results.extend_from_slice(&Lanes(padded_values).min(MAX_ARGUMENT).exp().0[..tail.len()]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elementary_functions_match_the_standard_library() {
        for step in -29_000..29_000 {
            let x = Lanes::<8>::from_fn(|i| f64::from(step) / 100.0 + i as f64 * 0.001_37);
            let (exp, logistic) = (x.exp(), x.logistic());
            let ln = exp.ln();
            for (i, x) in x.0.into_iter().enumerate() {
                assert!((exp.0[i] / x.exp() - 1.0).abs() < 1e-15, "exp({x})");
                assert!(
                    (ln.0[i] - exp.0[i].ln()).abs() <= 1e-15 * x.abs().max(0.1),
                    "ln at {x}"
                );
                assert!(
                    (logistic.value.0[i] * (1.0 + (-x).exp()) - 1.0).abs() < 2e-15,
                    "{x}"
                );
                assert!(
                    (logistic.complement.0[i] * (1.0 + x.exp()) - 1.0).abs() < 2e-15,
                    "{x}"
                );
            }
        }
    }

    #[test]
    fn slices_of_any_length_are_exponentiated() {
        let arguments = Vec::from_iter((0..19).map(f64::from));
        let mut results = Vec::new();
        exponentiate(&arguments, &mut results);
        let expected = arguments.iter().map(|&x| Lanes([x]).exp().0[0]);
        assert_eq!(results, Vec::from_iter(expected));
    }
}
