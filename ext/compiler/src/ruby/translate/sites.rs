//! Sites, and what a work-item does when one's check fails: it notes the fault, and ends. In a kernel with barriers
//! the others would wait for it, so there it goes on, and writes to no buffer.

use super::state::{Flow, Purpose, Site, Stop, Translator};
use crate::faults::{Complaint, Fault, Template};
use crate::ir::{Block, Claim, Expr, Statement, Ty, Variable};
use crate::operations::Op;
use crate::types::{Constant, Type};

/// Its lanes are the fault's number from 1, two details, and the passes through loops since.
pub const FAULT: &str = "orb_fault";
pub const FAULT_TYPE: Ty = Ty { scalar: Type::Ulong, lanes: 4 };
/// The label at a procedure's end.
pub const END: &str = "orb_end";
/// A work-item that has failed may be waiting for a value that never comes.
const MOST_PASSES_AFTER_FAULT: i128 = 1 << 20;

pub fn fault_variable() -> Variable {
    Variable { name: FAULT.into(), ty: FAULT_TYPE }
}

pub fn constant(ty: Type, value: i128) -> Expr {
    Expr::Constant(Constant::integer(ty, value))
}

pub fn raising(class: &str, message: &str) -> Complaint {
    Complaint::Raise { class: class.into(), message: Template::plain(message) }
}

pub fn unlikely(condition: Expr) -> Expr {
    Expr::built_in("__builtin_expect", &[condition, 0.into()], Type::Bool)
}

impl Translator<'_> {
    /// With whether its claim may be taken for granted.
    pub fn new_site(&mut self, kind: Site) -> (usize, bool) {
        let site = self.pass.sites.len();
        self.pass.sites.push(kind);
        (site, self.doubts.is_some_and(|doubts| doubts.sites.binary_search(&site).is_err()))
    }

    pub fn marked(&self, site: usize, claim: Claim, value: Expr) -> Expr {
        if self.is_study() { Expr::Claimed(site, claim.into(), value.into()) } else { value }
    }

    /// The value, and whether the claim holds of it. In a study none does.
    pub fn assume(&mut self, value: Expr, claim: Claim) -> (Expr, bool) {
        let (site, holds) = self.new_site(Site::Arithmetic);
        (self.marked(site, claim, value), holds)
    }

    /// The value, after a check unless the claim holds.
    pub fn require(
        &mut self,
        value: Expr,
        claim: Claim,
        complaint: Complaint,
        is_bad: impl FnOnce(&Expr) -> Expr,
    ) -> Expr {
        let (site, holds) = self.new_site(Site::Fault);
        if holds || self.is_study() {
            return self.marked(site, claim, value);
        }
        let value = self.pinned("checked", value);
        let failure = self.failure(complaint, &[]);
        self.emit(Statement::when(unlikely(is_bad(&value)), failure));
        value
    }

    pub fn raise<T>(&mut self, complaint: Complaint, details: &[Expr]) -> Flow<T> {
        match self.new_site(Site::Fault) {
            (site, _) if self.is_study() => self.emit(Statement::Unreached(site)),
            (_, false) => self.failure(complaint, details).into_iter().for_each(|statement| self.emit(statement)),
            _ => {}
        }
        Err(Stop::Left)
    }

    pub fn failure(&mut self, complaint: Complaint, details: &[Expr]) -> Block {
        let (code, span) = self.blame();
        let fault = Fault { complaint, file: code.text.file.clone(), line: code.text.line_of(&span) };
        if let (Purpose::Fold(_), None) = (self.request.purpose, &self.pass.misplaced) {
            self.pass.misplaced = Some(self.refusal(
                "this may raise, and a reduction joins its values in no set order. Rule the case out with a condition.",
            ));
        }
        let number = self.pass.faults.iter().position(|known| *known == fault).unwrap_or_else(|| {
            self.pass.faults.push(fault);
            self.pass.faults.len() - 1
        });
        self.pass.has_widened |= !std::mem::replace(&mut self.findings.may_fail, true);
        let detail = |at: usize| details.get(at).map_or(0.into(), bits_of);
        let lanes = [constant(Type::Ulong, number as i128 + 1), detail(0), detail(1), 0.into()];
        let note = Statement::Assign(self.fault(), Expr::Lanes(lanes.into()));
        match self.findings.has_barrier {
            true => vec![Statement::when(!self.has_failed(), vec![note])],
            false => vec![note, Statement::Goto(END.into())],
        }
    }

    pub fn fault(&mut self) -> Expr {
        self.pass.body.may_fail = true;
        if self.pass.body.is_kernel { Expr::Variable(fault_variable()) } else { Expr::Pointee(fault_variable()) }
    }

    pub fn has_failed(&mut self) -> Expr {
        Expr::Lane(self.fault().into(), 0)
    }

    pub fn outlives_faults(&self) -> bool {
        self.findings.has_barrier && self.findings.may_fail
    }

    /// Unless the work-item has failed, if the statement `is_unsafe` then.
    pub fn emit_guarded(&mut self, is_unsafe: bool, statement: Statement) {
        let guard = (is_unsafe && self.outlives_faults()).then(|| !self.has_failed());
        self.emit(guard.into_iter().fold(statement, |statement, guard| Statement::when(guard, vec![statement])));
    }

    /// For the start of a loop that has no counter.
    pub fn escape(&mut self) -> Option<Statement> {
        self.outlives_faults().then(|| {
            let passes = Expr::Lane(self.fault().into(), 3);
            let is_long = passes.with(Op::Greater, &constant(Type::Ulong, MOST_PASSES_AFTER_FAULT));
            let count = Statement::Assign(passes.clone(), passes + 1);
            Statement::when(self.has_failed(), vec![count, Statement::when(is_long, vec![Statement::Break])])
        })
    }
}

/// As a `Constant` keeps it.
pub fn bits_of(value: &Expr) -> Expr {
    match value.ty().scalar {
        Type::Float => Expr::built_in("as_uint", std::slice::from_ref(value), Type::Uint).cast(Type::Ulong),
        Type::Double => Expr::built_in("as_ulong", std::slice::from_ref(value), Type::Ulong),
        _ => value.cast(Type::Ulong),
    }
}
