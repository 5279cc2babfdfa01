//! The form in which a hazard is written down.

use std::ops::RangeInclusive;

use mir::Releases;
use model::diagnostic::Kind;

use crate::backend::amdgpu::counters::Field;
use crate::backend::amdgpu::gpu::Gpu;
use crate::backend::amdgpu::late::op::{Access, Class, Op, Role};
use crate::backend::amdgpu::late::place::{File, Place};

/// A consumer must not follow a producer too closely. If both sides name registers, those have to overlap.
pub(super) struct Hazard {
    pub kind: Kind,
    pub gpus: Gpus,
    pub producer: Side,
    pub consumer: Side,
    /// How long the danger lasts, in ticks of [`Self::clock`].
    pub gap: Gap,
    pub clock: Clock,
    pub workaround: Workaround,
    /// The other instructions that end the danger.
    pub ends: fn(&Op) -> bool,
    /// How many instructions of a class have to stand between the two for there to be any danger.
    pub between: Option<(Class, RangeInclusive<u8>)>,
    /// What a VALU must have done with the producer's SGPR at some earlier time.
    pub primer: Option<Primer>,
    /// For a caution that llc has given up, the releases that had it. It is on by default only if one of them is named.
    pub habit_of: Option<Releases>,
}

#[derive(Clone, Copy)]
pub(super) struct Gpus {
    pub name: &'static str,
    pub include: fn(&Gpu) -> bool,
}

/// The instructions that can be a producer, or a consumer. `file` is empty if no register is concerned.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub words: &'static str,
    class: Class,
    except: Class,
    role: Role,
    file: File,
}

#[derive(Clone, Copy)]
pub(super) enum Gap {
    Fixed(u8),
    /// `most` bounds what `of` gives, and says when a producer can be forgotten.
    Varies {
        words: &'static str,
        most: u8,
        of: fn(&Pair) -> u8,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clock {
    /// Each instruction is one, and `S_NOP n` is n + 1.
    WaitStates,
    Valus,
    /// No amount of time ends the danger.
    Stopped,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Workaround {
    /// Nops that tick the clock.
    Padding,
    /// `S_WAITCNT_DEPCTR` with this counter at 0.
    Drain(Field),
    /// What is needed in words, and the instructions that will do if there are some that always do.
    Other(&'static str, &'static [&'static str]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Primer {
    /// Read either register of its pair.
    PairRead,
    /// Read it as a lane mask, since it was last written.
    MaskRead,
}

/// A producer and a consumer that meet a hazard's description.
pub(super) struct Pair<'a> {
    pub gpu: &'a Gpu<'a>,
    /// Those of the whole function.
    pub ops: &'a [Op<'a>],
    pub producer: &'a Op<'a>,
    pub produced: Place,
    pub consumer: &'a Op<'a>,
    pub consumed: Option<Access>,
}

/// An instruction of any of the classes.
pub(super) const fn any(words: &'static str, class: Class) -> Side {
    Side { words, class, except: Class::empty(), role: Role::empty(), file: File::empty() }
}

/// Such an instruction, with a register of `file` in `role`.
pub(super) const fn with(words: &'static str, class: Class, role: Role, file: File) -> Side {
    Side { role, file, ..any(words, class) }
}

impl Side {
    pub const fn except(self, except: Class) -> Side {
        Side { except, ..self }
    }

    pub fn admits(&self, op: &Op) -> bool {
        op.is(self.class) && !op.is(self.except)
    }

    /// Each way in which `op` can take this side: by one of its registers, or as a whole.
    pub fn roles_of<'a>(&self, op: &'a Op) -> impl Iterator<Item = Option<Access>> + use<'a> {
        let (role, file) = (self.role, self.file);
        let fitting = op.accesses.iter().filter(move |it| it.role.intersects(role) && it.file.intersects(file));
        fitting.copied().map(Some).chain(file.is_empty().then_some(None))
    }
}

impl Clock {
    pub fn unit(self) -> &'static str {
        if self == Clock::Valus { "VALU instruction" } else { "wait state" }
    }
}

impl Gap {
    pub fn most(self) -> u8 {
        let (Gap::Fixed(most) | Gap::Varies { most, .. }) = self;
        most
    }

    pub fn of(self, pair: &Pair) -> u8 {
        match self {
            Gap::Fixed(gap) => gap,
            Gap::Varies { of, .. } => of(pair),
        }
    }
}

/// The consumer has to come at least `gap` wait states after the producer.
pub(super) const fn apart(gpus: Gpus, producer: Side, consumer: Side, gap: Gap) -> Hazard {
    let (clock, workaround) = (Clock::WaitStates, Workaround::Padding);
    let kind = Kind { name: "hazard", rule: "hazard", is_caution: false };
    Hazard {
        kind,
        gpus,
        producer,
        consumer,
        gap,
        clock,
        workaround,
        ends: |_| false,
        between: None,
        primer: None,
        habit_of: None,
    }
}

/// The danger lasts until its workaround, however long that takes.
pub(super) const fn until(gpus: Gpus, producer: Side, consumer: Side, workaround: Workaround) -> Hazard {
    Hazard { clock: Clock::Stopped, workaround, ..apart(gpus, producer, consumer, Gap::Fixed(1)) }
}

impl Hazard {
    /// Rows that are one hazard of the hardware share a name.
    pub const fn named(self, name: &'static str) -> Hazard {
        Hazard { kind: Kind { name, ..self.kind }, ..self }
    }

    /// Like [`Self::named`], for what llc works around although the hardware is not known to need it.
    pub const fn caution(self, name: &'static str) -> Hazard {
        Hazard { kind: Kind { name, is_caution: true, ..self.kind }, ..self }
    }

    /// Whether the GPU has it, and the user wants it.
    pub fn applies(&self, gpu: &Gpu) -> bool {
        let (function, rules) = (gpu.function, gpu.function.rules);
        let is_left_out = match self.habit_of {
            Some(releases) if !(function.release_is_named && function.has(releases)) => {
                rules.without_cautions().leaves_out(self.kind)
            }
            _ => rules.leaves_out(self.kind),
        };
        (self.gpus.include)(gpu) && !is_left_out
    }

    /// The hazard in words: the GPUs, the producer, the consumer and what has to stand between them.
    pub fn words(&self) -> [String; 4] {
        let unit = self.clock.unit();
        let workaround = match (self.workaround, self.gap) {
            (Workaround::Padding, Gap::Fixed(gap)) => model::spelling::count(gap.into(), unit),
            (Workaround::Padding, Gap::Varies { words, .. }) => format!("{unit}s: {words}"),
            (Workaround::Drain(field), Gap::Fixed(_)) => format!("`{}(0)`", field.name),
            (Workaround::Drain(field), Gap::Varies { words, .. }) => format!("`{}(0)`, {words}", field.name),
            (Workaround::Other(words, _), _) => words.to_owned(),
        };
        [self.gpus.name.to_owned(), self.producer.words.to_owned(), self.consumer.words.to_owned(), workaround]
    }
}
