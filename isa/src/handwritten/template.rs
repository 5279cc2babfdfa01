//! Templates: `s{0..127}`, `LD_{U32,F32}` and `ST_{T}`.

use std::cell::Cell;

use super::source::{Result, Text, Value};

/// Braces and `for` multiply, so all that is made from a file is counted against one limit, before it is made.
pub(super) struct Budget(Cell<usize>);

impl Budget {
    const ITEMS: usize = 1_000_000;

    pub fn new() -> Budget {
        Budget(Cell::new(Self::ITEMS))
    }

    pub fn spend(&self, items: usize, at: Text) -> Result {
        let too_many = || at.fault(format!("the description expands to more than {} items", Self::ITEMS));
        self.0.set(self.0.get().checked_sub(items).ok_or_else(too_many)?);
        Ok(())
    }
}

/// A value for each variable of a family's `for`.
pub(super) type Bindings<'a> = [(&'a str, String)];

const MAX_BYTES: usize = 256;
const MAX_VARIABLES: usize = 8;

/// Every string that the template stands for. The last braces vary fastest.
pub(super) fn expand(template: Text, bindings: &Bindings, budget: &Budget) -> Result<Vec<String>> {
    let too_long = || template.fault(format!("this may have at most {MAX_BYTES} bytes, before and after expansion"));
    if template.text.len() > MAX_BYTES {
        return Err(too_long());
    }
    budget.spend(1, template)?;
    let mut made = vec![String::new()];
    let mut rest = template.text;
    while let Some((literal, opened)) = rest.split_once('{') {
        let unclosed = || template.part(&rest[literal.len()..]).fault("this `{` is not closed; braces do not nest");
        let (inside, after) =
            opened.split_once('}').filter(|(inside, _)| !inside.contains('{')).ok_or_else(unclosed)?;
        let endings = alternatives(template.part(inside), bindings, budget)?;
        budget.spend(made.len().saturating_mul(endings.len()) - 1, template)?;
        made = made.iter().flat_map(|start| endings.iter().map(move |end| [start, literal, end].concat())).collect();
        if made.iter().any(|text| text.len() > MAX_BYTES) {
            return Err(too_long());
        }
        rest = after;
    }
    for text in &mut made {
        text.push_str(rest);
    }
    if made.iter().any(|text| text.len() > MAX_BYTES) { Err(too_long()) } else { Ok(made) }
}

/// What one pair of braces stands for, which is never nothing.
fn alternatives(inside: Text, bindings: &Bindings, budget: &Budget) -> Result<Vec<String>> {
    if inside.text.contains(',') {
        return Ok(inside.split(',').map(|alternative| alternative.text.to_owned()).collect());
    }
    if let Some((low, high)) = inside.split_once("..") {
        let range = low.text.parse::<u32>().ok().zip(high.text.parse::<u32>().ok()).filter(|(low, high)| low <= high);
        let (low, high) = range.ok_or_else(|| inside.fault("a range runs upwards between numbers, as in `{0..31}`"))?;
        budget.spend((high - low) as usize, inside)?;
        return Ok((low..=high).map(|number| number.to_string()).collect());
    }
    match bindings.iter().find(|(variable, _)| *variable == inside.text) {
        Some((_, value)) => Ok(vec![value.clone()]),
        None => Err(inside.unknown("`for` variable", bindings.iter().map(|(variable, _)| *variable))),
    }
}

/// Calls `each` with all that the strings among `items` stand for.
pub(super) fn for_each<'a>(
    items: impl Iterator<Item = Value<'a>>,
    bindings: &Bindings,
    budget: &Budget,
    mut each: impl FnMut(Text) -> Result,
) -> Result {
    for item in items {
        let template = item.text()?;
        for text in &expand(template, bindings, budget)? {
            each(template.becomes(text))?;
        }
    }
    Ok(())
}

/// Every combination of the values in one table of a `for`.
pub(super) fn combinations<'a>(table: Value<'a>, budget: &Budget) -> Result<Vec<Vec<(&'a str, String)>>> {
    let mut made = vec![Vec::new()];
    for (index, (variable, list)) in table.entries()?.into_iter().enumerate() {
        if index == MAX_VARIABLES {
            return Err(variable.fault(format!("a `for` may have at most {MAX_VARIABLES} variables")));
        }
        let (name, mut values) = (variable.name()?, Vec::new());
        for_each(list.items(), &[], budget, |value| {
            values.push(value.text.to_owned());
            Ok(())
        })?;
        if values.is_empty() {
            return Err(list.fault(format!("`{name}` needs at least one value")));
        }
        budget.spend(made.len().saturating_mul(values.len()).saturating_mul(index + 1), variable)?;
        let extended = |row: &Vec<_>, value: &String| [&row[..], &[(name, value.clone())]].concat();
        made = made.iter().flat_map(|row| values.iter().map(|value| extended(row, value))).collect();
    }
    Ok(made)
}
