//! The lines between dumps, of which IR and command lines matter.

use super::dumps::is_ellipsis;
use super::{MAX_ENTRY_SIZE, Reader};
use crate::log::{Cause, Entry};

impl Reader {
    /// Looks for IR and command lines.
    pub(super) fn chatter(&mut self, line: &str, content: &str) {
        if self.is_in_ir_function {
            self.is_in_ir_function = content != "}" && !is_ellipsis(content) && !content.starts_with("```");
        } else if content == "}" && self.interruption.is_some() {
            self.close_excerpt();
            self.damaged_line(line, Cause::Interleaved);
        } else if content.starts_with("; ModuleID = ") || (self.module.is_none() && content.starts_with("target ")) {
            self.close_excerpt();
            self.close_module();
            (self.banner, self.module) = (None, Some(format!("{content}\n")));
        } else if let Some(signature) = content.strip_suffix('{')
            && content.starts_with("define ")
        {
            let definition = format!("{signature}{{ unreachable }}\n");
            self.close_excerpt();
            (self.banner, self.is_in_ir_function) = (None, true);
            match &mut self.module {
                Some(module) if module.len() < MAX_ENTRY_SIZE => module.push_str(&definition),
                _ => self.entries.push(Entry::Definition(definition)),
            }
        } else if let Some(module) = self.module.as_mut()
            && is_top_level_ir(content)
        {
            if module.len() < MAX_ENTRY_SIZE {
                module.extend([content, "\n"]);
            }
        } else if let Some(command) = command(content) {
            self.close_excerpt();
            self.close_module();
            self.entries.push(command);
        }
    }

    pub(super) fn close_module(&mut self) {
        self.is_in_ir_function = false;
        self.entries.extend(self.module.take().map(Entry::Module));
    }
}

fn is_top_level_ir(line: &str) -> bool {
    // Debug information is most of a module, and only a module's flags are of use.
    let is_flag = line.starts_with("!llvm.module.flags") || (line.starts_with('!') && line.contains(" = !{i32 "));
    is_flag || ["target ", "declare ", "attributes #", "@", "%"].iter().any(|start| line.starts_with(start))
}

pub(super) fn command(line: &str) -> Option<Entry> {
    if line.contains("Program arguments: ")
        && let Some((_, command)) = line.split_once("Program arguments: ")
    {
        return Some(Entry::CrashedCommand(command.to_owned()));
    }
    let runs_compiler = (line.contains("llc") && line.contains(" -")) || line.contains("-cc1");
    runs_compiler.then(|| Entry::Command(line.to_owned()))
}
