//! A dump as a function, together with all that it borrows from.

use model::Function;
use model::diagnostic::Diagnostic;
use self_cell::self_cell;
use verifier::{File, Options, Refusal};

use super::MirView;

self_cell!(
    pub(super) struct Opened {
        owner: MirView,
        #[covariant]
        dependent: File,
    }
);

self_cell!(
    pub(super) struct Parsed {
        owner: (Opened, mir::Function),
        #[covariant]
        dependent: Function,
    }
);

impl Parsed {
    /// With what is wrong in the view. `release` is as for [`MirView::open`].
    pub fn check(view: MirView, options: &Options, release: Option<u32>) -> Result<(Parsed, Vec<Diagnostic>), Refusal> {
        let opened = Opened::try_new(view, |view| view.open(options, release))?;
        let file = opened.borrow_dependent();
        let mut found = file.file_diagnostics().to_vec();
        let syntax = mir::Function::parse(file.text, file.outline.functions.first().copied().unwrap_or_default());
        let parsed = Parsed::new((opened, syntax), |(opened, syntax)| {
            let (function, faults) = opened.borrow_dependent().check_parsed(syntax);
            found.extend(faults);
            function
        });
        Ok((parsed, found))
    }

    pub fn view(&self) -> &MirView {
        self.borrow_owner().0.borrow_owner()
    }

    pub fn file(&self) -> &File<'_> {
        self.borrow_owner().0.borrow_dependent()
    }

    pub fn function(&self) -> &Function<'_> {
        self.borrow_dependent()
    }
}
