//! Rough arithmetic for the hot loop, with no calls and no branches, so that it compiles to vector
//! instructions.

use std::f32::consts::{LN_2, LOG2_E};

/// The unit of a float's exponent, in its bits.
const EXPONENT: f32 = (1 << 23) as f32;

/// The natural logarithm to within 0.06, read off the float's bits: exact at powers of two, and
/// straight between them.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    (x.to_bits().cast_signed() - 1f32.to_bits().cast_signed()) as f32 * (LN_2 / EXPONENT)
}

/// The exponential to within 0.01%, and exact at zero. `x` counts as no further out than ±25, so the
/// result is never zero or infinite.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let twos = x.clamp(-25.0, 25.0) * LOG2_E;
    // Adding this rounds to a whole number, which is left in the lowest bits.
    let rounded = twos + 1.5 * EXPONENT;
    let rest = (twos - (rounded - 1.5 * EXPONENT)) * LN_2;
    let series = 1.0 + rest * (1.0 + rest * (0.5 + rest * (1.0 / 6.0 + rest * (1.0 / 24.0))));
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// The sum of products, four abreast.
#[inline(always)]
pub fn dot<const N: usize>(a: &[f32; N], b: &[f32; N]) -> f32 {
    let [w, x, y, z] = lanes(a, b);
    (w + y) + (x + z)
}

/// Once this is inlined, the compiler no longer sees that the four lanes go together.
#[inline(never)]
fn lanes<const N: usize>(a: &[f32; N], b: &[f32; N]) -> [f32; 4] {
    const { assert!(N.is_multiple_of(4)) };
    let mut lanes = [0.0; 4];
    for (a, b) in a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0) {
        lanes = std::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]);
    }
    lanes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcuts_are_as_near_as_they_say() {
        for x in (-2500..=2500).map(|hundredths| hundredths as f32 / 100.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-4, "{x}");
            assert!((ln(x.exp()) - x).abs() < 0.06, "{x}");
        }
        assert_eq!((exp(0.0), ln(1.0)), (1.0, 0.0));
    }
}
