//! One kernel of a program's, with its source: the proof that a launch stays in bounds, and the twins that see to it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use opencl_rb_compiler::c::{Form, Location, Obstacle, Study, TWIN};
use opencl_rb_compiler::proof;
use opencl_rb_core::element::Record;
use opencl_rb_core::kernel::checked_launch::Author;
use opencl_rb_core::kernel::checks::{Proof, Shape};
use opencl_rb_core::kernel::function::{Description, Kernel};
use opencl_rb_core::kernel::twin::{Attempt, Twin};
use opencl_rb_core::program::Program;
use opencl_rb_core::runtime::job;
use opencl_rb_core::runtime::wait::{Host, await_turn, unlocked};
use opencl_rb_core::{Error, Result, refuse};

use crate::builder::Builder;
use crate::built::Build;
use crate::inquiry::probe::Probe;
use crate::recipe::Text;
use crate::signature::Declaration;
use crate::source::debugging;
use crate::strays::StrayReader;

type Studied = std::result::Result<Arc<Study>, Obstacle>;

/// It holds no object of the driver's.
pub struct Function {
    pub build: Arc<Build>,
    pub name: String,
    pub drivers_name: String,
    pub declarations: Vec<Declaration>,
    study: OnceLock<Studied>,
}

/// A function, with the means to find out more about it.
#[derive(Clone, Copy)]
pub struct Inquirer<'a> {
    function: &'a Function,
    builder: Builder<'a>,
}

impl Function {
    /// `name` is one of the build's.
    pub fn new(
        host: &dyn Host,
        (program, build): (&Arc<Program>, &Arc<Build>),
        name: &str,
    ) -> Result<(Arc<Kernel>, Arc<Self>)> {
        let Some(drivers_name) = build.names.get(name).cloned() else { refuse!(Argument, "no kernel named {name}") };
        let declarations = build.signatures.declarations(build.builder(host, program), &drivers_name)?;
        let function =
            Self { build: build.clone(), name: name.into(), drivers_name, declarations, study: OnceLock::new() };
        let kernel = function.inquirer(host, program).make(
            program,
            &function.drivers_name,
            &function.declarations,
            build.policy.checked,
        )?;
        Ok((kernel, function.into()))
    }

    #[inline]
    pub fn inquirer<'a>(&'a self, host: &'a dyn Host, program: &'a Program) -> Inquirer<'a> {
        Inquirer { function: self, builder: self.build.builder(host, program) }
    }
}

impl Inquirer<'_> {
    fn probe(&self) -> Option<Probe<'_>> {
        self.function.build.signatures.probe_of(self.builder, &self.function.drivers_name)
    }

    /// For a driver that would overflow its stack unawares.
    pub fn private_bytes(&self) -> Result<Option<usize>> {
        self.function.build.signatures.private_bytes(self.builder, &self.function.drivers_name)
    }

    /// For a Hash that is passed for a parameter's struct.
    pub fn struct_for(&self, parameter: usize) -> Result<Option<Arc<Record>>> {
        let name = self.function.declarations[parameter].element_name();
        name.map_or(Ok(None), |name| self.function.build.signatures.struct_for(self.builder, name))
    }

    /// Fails unless the parameter can take that struct.
    pub fn verify_layout(&self, parameter: usize, record: &Record) -> Result<()> {
        let Function { build, drivers_name, declarations, .. } = self.function;
        let declaration = &declarations[parameter];
        build.signatures.verify_layout(self.builder, (drivers_name, declaration), record)?;
        let is_at_risk = self.builder.context.driver.quirks.misreads_unaligned_arguments && !declaration.is_pointer();
        let Some(path) = record.unaligned_path(0).filter(|_| is_at_risk) else { return Ok(()) };
        refuse!(
            Unsupported,
            "is packed, and this driver would misread its {path}; declare it `constant {} *`, and pass a buffer",
            declaration.pointee(false)
        )
    }

    /// What bounds checks cannot follow, at the user's own places.
    pub fn unchecked(&self) -> Result<Vec<Obstacle>> {
        let all =
            self.study()?.as_ref().map_or_else(|obstacle| vec![obstacle.clone()], |study| study.unchecked.clone());
        Ok(all.into_iter().map(|it| Obstacle { location: it.location.map(|at| self.place(at)), ..it }).collect())
    }

    fn place(&self, Location { file, line }: Location) -> Location {
        let (file, line) = self.function.build.place(file, line);
        Location { file, line }
    }

    fn study(&self) -> Result<&Studied> {
        let known = &self.function.study;
        known.get().map_or_else(|| self.new_study().map(|study| known.get_or_init(|| study)), Ok)
    }

    fn new_study(&self) -> Result<Studied> {
        let (obstacle, name) = (|reason| Ok(Err(Obstacle { location: None, reason })), self.function.name.clone());
        let Some(probe) = self.probe() else { return obstacle(format!("there is no source of {name}")) };
        let unit = self.function.build.signatures.unit(probe)?;
        match job::run(self.builder.host, move || Ok(unit.and_then(|unit| Study::of(&unit, &name))))? {
            Ok(study) if study.calls_other_parts && probe.recipe.is_opencl_c2() => {
                obstacle("other parts may keep values between launches, which a twin cannot share".into())
            }
            study => Ok(study.map(Arc::new)),
        }
    }

    fn make(
        &self,
        program: &Arc<Program>,
        drivers_name: &str,
        declarations: &[Declaration],
        checked: Option<bool>,
    ) -> Result<Arc<Kernel>> {
        let build = &self.function.build;
        let may_print = |study: &Arc<Study>| study.calls_other_parts || study.mentions("printf");
        let description = Description {
            name: self.function.name.clone(),
            drivers_name: drivers_name.into(),
            parameters: declarations.iter().map(Declaration::parameter).collect(),
            allows_uneven_groups: build.allows_uneven_groups(&program.context),
            checked,
            prints: build.may_print() && self.study()?.as_ref().map_or(true, may_print),
        };
        await_turn(self.builder.host, None)?;
        unlocked(self.builder.host, || Kernel::new(program, description))
    }

    fn build_twin(&self, probe: Probe, study: &Arc<Study>, sites: Option<&[usize]>) -> Result<Twin<Kernel>> {
        let (quirks, (own, _)) = (self.builder.context.driver.quirks, probe.recipe.sources()[probe.source]);
        let form = Form {
            is_part: probe.recipe.is_link(),
            is_scalar: quirks.calls_slow_vectors
                && !own.options.iter().any(|it| it.contains("-math") || it.contains("-mad-")),
            is_inlined: quirks.loses_arrays_at_barriers,
        };
        let (studied, sites) = (study.clone(), sites.map(<[usize]>::to_vec));
        let twin = job::run(self.builder.host, move || Ok(studied.twin(sites.as_deref(), form)))?;
        let recipe = &probe.recipe.changing(&mut |place, text, options| {
            if place == probe.source {
                *text = Text { code: twin.source.as_str().into(), is_part: text.is_part, ..Text::default() };
                debugging::adapt_to_twin(options, &quirks);
            }
        });
        let bounded: Vec<_> = study.bounded().collect();
        let sizes = bounded.iter().filter(|&&is_bounded| is_bounded).map(|_| Declaration::plain("ulong", "private"));
        let added =
            [Declaration::plain("uint*", "global"), Declaration::plain("uint", "private")].into_iter().chain(sizes);
        let declarations: Vec<_> = self.function.declarations.iter().cloned().chain(added).collect();
        let kernels = || Ok([(TWIN.into(), declarations.clone())].into());
        let private_bytes =
            self.function.build.signatures.private_bytes_in(Probe { recipe, ..probe }, TWIN, kernels)?;
        let kernel = self.make(&self.builder.build(recipe, None)?.0, TWIN, &declarations, Some(false))?;
        kernel.learn_private_bytes(private_bytes);
        let mut places = HashMap::new();
        let mut place =
            |at: Location| places.entry((at.file.clone(), at.line)).or_insert_with(|| self.place(at)).clone();
        let locations = study.locations().map(|location| location.map(&mut place)).collect();
        Ok(Twin {
            reader: Arc::new(StrayReader { kernel: kernel.name.clone(), objects: twin.objects, locations }),
            kernel,
            bounded,
        })
    }
}

impl Author for Inquirer<'_> {
    fn proof(&self) -> Result<std::result::Result<Arc<dyn Proof>, String>> {
        Ok(match self.study()?.clone() {
            Ok(study) => Ok(Arc::new(Proven(study))),
            Err(Obstacle { location, reason }) => {
                Err(location.map(|at| self.place(at)).map_or(String::new(), |at| format!("{}:{}: ", at.file, at.line))
                    + &reason)
            }
        })
    }

    fn twin(&self, sites: Option<&[usize]>) -> Result<Attempt<Kernel>> {
        let (Some(probe), Ok(study)) = (self.probe(), self.study()?) else { refuse!(Internal, "a twin needs a proof") };
        match self.build_twin(probe, study, sites) {
            Err(error @ (Error::Build(_) | Error::Timeout(_) | Error::Argument(_))) => {
                let message = error.to_string();
                Ok(Err(format!(
                    "its checked twin does not build: {}",
                    Vec::from_iter(message.lines().take(2).map(str::trim)).join(" ")
                )))
            }
            twin => Ok(Ok(twin?.into())),
        }
    }
}

struct Proven(Arc<Study>);

fn for_compiler(Shape { global, local, offset, arguments }: Shape) -> proof::Shape {
    proof::Shape { global, local, offset, arguments }
}

impl Proof for Proven {
    fn holds(&self, shape: Shape) -> bool {
        self.0.proof.holds(for_compiler(shape))
    }

    fn doubts(&self, shape: Shape) -> Vec<usize> {
        self.0.proof.doubts(for_compiler(shape))
    }
}
