//! What fits in a function's header: a key of the schema, or a value of that key's shape.

use model::schema::Shape;

use super::{Item, Kind, List, position_in};
use crate::ide::header::{self, Place};

impl List<'_> {
    pub(super) fn header(&mut self, place: &Place) {
        match place.value_of {
            Some(key) => self.values(place, key),
            None => self.absent_keys(place),
        }
    }

    fn absent_keys(&mut self, place: &Place) {
        let (function, typed) = (self.function, self.typed);
        let mapping = place.path.iter().try_fold(function.header, |mapping, key| mapping.get(key));
        let is_absent = |key| key == typed || mapping.is_none_or(|mapping| mapping.get(key).is_none());
        let fields = place.fields(function).filter(|field| is_absent(field.key));
        self.items.extend(fields.filter(|field| position_in(field.key, typed).is_some()).map(|field| Item {
            label: field.key.to_owned(),
            kind: Kind::Key,
            detail: field.default.unwrap_or_default().to_owned(),
            documentation: Some(header::documentation(field)),
            template: None,
        }));
    }

    fn values(&mut self, place: &Place, key: &str) {
        let function = self.function;
        match place.field(function, key).map(header::item_shape) {
            Some(Shape::Bool) => self.keywords(["true", "false"]),
            Some(Shape::OneOf(words)) => self.keywords(words.iter().copied()),
            Some(Shape::Register(class)) => {
                self.physical_registers(class.and_then(|name| function.isa.class_named(name)));
            }
            Some(Shape::Text) if key == "class" => self.classes(None),
            Some(Shape::Text | Shape::FrameIndex) if self.typed.starts_with(['$', '%']) => {
                self.blocks();
                self.objects();
                self.registers(None);
            }
            _ => {}
        }
    }
}
