//! One file for a command that needs its functions, and so cannot go on if it is not MIR.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use mir::Span;
use verifier::{Assembly, File, Options};

use crate::input::Input;

pub struct Source<'a> {
    pub path: &'a Path,
    text: String,
}

impl<'a> Source<'a> {
    /// `-` is standard input.
    pub fn read(path: &'a Path) -> anyhow::Result<Source<'a>> {
        let bytes = Input::named(path).read().with_context(|| path.display().to_string())?;
        Source::of(path, bytes)
    }

    pub fn of(path: &'a Path, bytes: Vec<u8>) -> anyhow::Result<Source<'a>> {
        ensure!(!asm::is_code_object(&bytes), "{}: {}", path.display(), asm::Unsupported::CodeObject);
        let text = String::from_utf8(bytes).map_err(|error| {
            let fault = verifier::decode(error.as_bytes()).1;
            anyhow!(
                "{}: {}",
                path.display(),
                fault.map_or_else(|| error.to_string(), |fault| fault.message.to_string())
            )
        })?;
        Ok(Source { path, text })
    }

    /// `None` if the text is no assembly.
    pub fn assembly(&self, options: &Options) -> anyhow::Result<Option<Assembly<'_>>> {
        let assembly = asm::is_assembly(self.path, &self.text).then(|| Assembly::open(&self.text, options));
        assembly.transpose().with_context(|| self.path.display().to_string())
    }

    /// The positions of all of its functions, or of those of one name.
    pub fn positions(&self, assembly: &Assembly, wanted: Option<&str>) -> anyhow::Result<Vec<usize>> {
        let named = assembly.function_names().zip(0..).filter(|&(name, _)| wanted.is_none_or(|wanted| wanted == name));
        let positions = Vec::from_iter(named.map(|(_, position)| position));
        ensure!(!positions.is_empty(), "{} has no function `{}`", self.path.display(), wanted.unwrap_or_default());
        Ok(positions)
    }

    pub fn open(&self, options: &Options) -> anyhow::Result<File<'_>> {
        ensure!(
            !asm::is_assembly(self.path, &self.text),
            "{}: this is assembly, and the command takes MIR",
            self.path.display()
        );
        let file = File::open(&self.text, options).with_context(|| self.path.display().to_string())?;
        if let Some(obstacle) = file.file_diagnostics().first()
            && !file.is_readable()
        {
            bail!("{}: {}", self.path.display(), obstacle.message);
        }
        Ok(file)
    }

    /// All of them, or those of one name.
    pub fn functions(&self, file: &File, name: Option<&str>) -> anyhow::Result<Vec<Span>> {
        let mut functions = file.outline.functions.clone();
        if let Some(wanted) = name {
            functions.retain(|&span| mir::Function::name(file.text, span).is_some_and(|(name, _)| name == wanted));
            ensure!(!functions.is_empty(), "{} has no function `{wanted}`", self.path.display());
        }
        Ok(functions)
    }
}
