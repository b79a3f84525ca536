//! One step of a scan: through a vector's lanes, through a team, and on from the steps before.
//! Values meet strictly in order, so the operation need not be commutative.

use super::member::Member;
use super::writer::Writer;
use crate::function::Function;
use crate::ir::Expr;
use crate::nest::{AxisId, Scan};

pub struct Scanner<'a> {
    scan: &'a Scan,
    /// Of the steps before.
    total: Expr,
    axis: AxisId,
    /// Whether the lanes lie along the scan, and not across several.
    is_along_lanes: bool,
}

impl<'a> Scanner<'a> {
    pub fn begin(writer: &mut Writer, scan: &'a Scan, lanes: usize) -> Self {
        let axis = writer.nest.last_axis(scan.range);
        let is_along_lanes = writer.loops.vector == Some(axis);
        let total = Expr::Constant(scan.fold.identity).widened(if is_along_lanes { 1 } else { lanes });
        Self { scan, total: writer.name("before", total), axis, is_along_lanes }
    }

    pub fn is_along(&self, axis: AxisId) -> bool {
        self.axis == axis
    }

    fn joined(&self, earlier: &Expr, later: &Expr) -> Expr {
        Expr::apply(self.scan.fold.combine.clone(), &[earlier.clone(), later.clone()])
    }

    /// Each lane takes the value of the one `distance` before it, or the identity.
    fn shifted(&self, vector: &Expr, distance: usize) -> Expr {
        let lane = |lane: usize| lane.checked_sub(distance).map(|lane| Expr::Lane(vector.clone().into(), lane));
        Expr::Lanes(
            (0..vector.ty().lanes).map(|at| lane(at).unwrap_or(Expr::Constant(self.scan.fold.identity))).collect(),
        )
    }

    /// What lies past the end comes after all that counts, so it needs no mask.
    pub fn step(&self, writer: &mut Writer, member: Option<&mut Member>) -> Expr {
        let lanes = if self.is_along_lanes { writer.loops.lanes } else { 1 };
        let value = writer.values[self.scan.value].widened(lanes.max(self.total.ty().lanes));
        let mut own = writer.name("own", value);
        for distance in (0..lanes.ilog2()).map(|bit| 1 << bit) {
            own = writer.name("own", self.joined(&self.shifted(&own, distance), &own));
        }
        let whole =
            writer.name("whole", if lanes > 1 { Expr::Lane(own.clone().into(), lanes - 1) } else { own.clone() });
        let mut before = writer.name("before", self.total.clone());
        if let Some(member) = member {
            let earlier = writer.name("earlier", Expr::Constant(self.scan.fold.identity));
            let number = member.number.clone();
            member.trade(writer, &whole, |writer, bit, other| {
                let is_first = writer.name("is_first", (&number & bit).is(0));
                writer.assign(&earlier, is_first.select(&earlier, &self.joined(other, &earlier)));
                let in_order = || self.joined(&is_first.select(&whole, other), &is_first.select(other, &whole));
                let is_commutative = matches!(self.scan.fold.combine, Function::Row(..));
                writer.assign(&whole, if is_commutative { self.joined(&whole, other) } else { in_order() });
            });
            before = writer.name("before", self.joined(&before, &earlier));
        }
        writer.assign(&self.total, self.joined(&self.total, &whole));
        let within = match (self.scan.is_exclusive, lanes) {
            (true, 1) => before,
            (true, _) => self.joined(&before, &self.shifted(&own, 1)),
            (false, _) => self.joined(&before, &own),
        };
        self.scan.carry.map_or(within.clone(), |carry| self.joined(&writer.values[carry], &within))
    }
}
