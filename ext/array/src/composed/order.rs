//! What follows from sorting: descending orders, places among others, quantiles and distinct elements.

use opencl_rb_compiler::operations::Op::*;
use opencl_rb_compiler::shape::Shape;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};

use crate::array::Array;
use crate::elementwise::Operand;
use crate::number::Number;
use crate::runtime::Session;

impl Session<'_> {
    /// Backwards, and then turned round, equals keep their order.
    pub fn sort_descending(&self, array: &Array, axis: usize, gives_positions: bool) -> Result<Array> {
        let turned = |array: &Array| array.view(array.layout.reversed(axis));
        let sorted = turned(&self.sort(&turned(array), axis, gives_positions)?);
        let last = array.shape()[axis] as i128 - 1;
        if gives_positions { self.apply(Subtract, &[last.into(), (&sorted).into()]) } else { self.copy(&sorted) }
    }

    /// Signed integers and unsigned longs meet only in a real, which would take neighbours for one.
    pub fn places_among(&self, sorted: &Array, values: &Array, is_right: bool) -> Result<Array> {
        if !(sorted.has_integers() && values.has_integers() && sorted.ty.promote(values.ty, Type::Double).is_real()) {
            return self.searchsorted(sorted, values, is_right);
        }
        let (places, (least, most)) =
            (self.searchsorted(sorted, &self.cast(values, sorted.ty)?, is_right)?, sorted.ty.range());
        let places =
            self.select(&self.binary(Greater, values, most)?, [(sorted.size() as i128).into(), (&places).into()])?;
        self.select(&self.binary(Less, values, least)?, [Operand::ZERO, (&places).into()])
    }

    /// Of reals. Each is at a place among them and a part of the way to the next, and has the axes at size 1.
    pub fn quantiles(&self, array: &Array, axes: &[usize], places: &[(usize, f64)]) -> Result<Vec<Array>> {
        let (rank, count) = (array.rank(), axes.iter().map(|&axis| array.shape()[axis]).product::<usize>());
        if count == 0 {
            refuse!(Argument, "a quantile of no elements: the shape is {:?}", array.shape());
        }
        let order: Vec<_> = (0..rank).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
        let rows: Shape =
            (0..rank).map(|axis| if axes.contains(&axis) { 1 } else { array.shape()[axis] }).chain([count]).collect();
        let sorted = self.sort(&self.reshape(&array.view(array.layout.permuted(&order)), rows)?, rank, false)?;
        let has_nan = self.unary(IsNan, &sorted.at(rank, count - 1)?)?;
        let between = |&(place, rest): &(usize, f64)| {
            let low = sorted.at(rank, place)?;
            let Some(high) = (rest > 0.0).then(|| sorted.at(rank, place + 1)).transpose()? else { return Ok(low) };
            // Weighing each, and not their gap, cannot overflow.
            let mean =
                self.binary(Add, &self.binary(Multiply, &low, 1.0 - rest)?, &self.binary(Multiply, &high, rest)?)?;
            self.binary(Minimum, &self.binary(Maximum, &mean, &low)?, &high)
        };
        places.iter().map(|place| self.select(&has_nan, [f64::NAN.into(), (&between(place)?).into()])).collect()
    }

    /// A vector's distinct elements; and as asked, where each first occurs, each element's place among them, and how
    /// often each occurs.
    pub fn unique(&self, vector: &Array, [index, inverse, counts]: [bool; 3]) -> Result<Vec<Array>> {
        let order = (index || inverse || vector.ty.is_complex()).then(|| self.order_of(vector)).transpose()?;
        let evaluated = |array: Array| self.eval(&[&array]).map(|()| array);
        let sorted = order
            .as_ref()
            .map_or_else(|| self.sort(vector, 0, false), |order| evaluated(self.taken(vector, order, 0)?))?;
        let (size, starts) =
            (vector.size(), self.full(Type::Bool, vector.shape().clone(), Operand::Number(Number::Bool(true)))?);
        if size > 1 {
            let (earlier, later) = (sorted.part(0, 0..size - 1), sorted.part(0, 1..size));
            let differs = self.binary(
                And,
                &self.binary(Unequal, &later, &earlier)?,
                &self.unary(Not, &self.unary(IsNan, &earlier)?)?,
            )?;
            self.assign(&starts.part(0, 1..size), (&differs).into(), None)?;
        }
        let positions = self.nonzero(&starts)?;
        let mut results = vec![evaluated(self.taken(&sorted, &positions, 0)?)?];
        if let Some(order) = order.as_ref().filter(|_| index) {
            results.push(self.taken(order, &positions, 0)?);
        }
        if let Some(order) = order.as_ref().filter(|_| inverse) {
            let (places, runs) = (self.empty(Type::Long, order.shape().clone())?, self.running_sums(&starts, false)?);
            results.push(
                self.scatter(&places, order, (&self.binary(Subtract, &runs, 1)?).into(), 0, false).map(|()| places)?,
            );
        }
        if counts {
            let bounds = self.concatenate(&[&positions, &self.counting_from(size as i128, 1)?], 0)?;
            results.push(self.binary(Subtract, &bounds.part(0, 1..bounds.size()), &positions)?);
        }
        Ok(results)
    }

    /// Complex numbers go by their real parts, and then by their imaginary ones.
    fn order_of(&self, vector: &Array) -> Result<Array> {
        if !vector.ty.is_complex() {
            return self.sort(vector, 0, true);
        }
        let first = self.sort(&self.unary(Imag, vector)?, 0, true)?;
        let reals = self.select(&self.unary(IsNan, vector)?, [f64::NAN.into(), (&self.unary(Real, vector)?).into()])?;
        self.taken(&first, &self.sort(&self.taken(&reals, &first, 0)?, 0, true)?, 0)
    }
}
