//! The HTTP request that a record reports, whatever its fields are called.

use super::definitions::JSON_PROFILES;
use super::request::{self, Request};
use super::{Field, Record, Syntax, names};

impl<'a> Record<'a> {
    /// The HTTP status that the line reports, in a field or in its message.
    #[inline]
    pub fn status(&self) -> Option<&'a str> {
        fn is_vague(name: &str) -> bool {
            matches!(name, "code" | "resp")
        }
        let may_be = |name: &str| is_vague(name) || names::names_a_status(name);
        let in_field = self
            .fields_named(may_be, |_, length| length == 3)
            .find_map(|field| {
                let is_sure = || !is_vague(field.name) || self.path().is_some();
                (request::is_status(field.value) && is_sure()).then_some(field.value)
            });
        in_field.or_else(|| Some(self.request_in_message()?.status))
    }

    /// The path or URL of the request.
    pub fn path(&self) -> Option<&'a str> {
        let is_path = |field: &Field<'_>| {
            (field.value.starts_with('/') || field.value.starts_with("http"))
                && names::names_a_path(field.name)
        };
        let in_field = self.fields().find(is_path).map(|field| field.value);
        in_field.or_else(|| Some(self.request_line()?.path).filter(|path| !path.is_empty()))
    }

    pub fn method(&self) -> Option<&'a str> {
        let mut values = self.fields().map(|field| field.value);
        let in_field = values.find(|value| request::is_method(value));
        in_field.or_else(|| Some(self.request_line()?.method).filter(|it| !it.is_empty()))
    }

    /// Who sent the request.
    pub fn client(&self) -> Option<&'a str> {
        self.first_of(&[
            "client",
            "client_ip",
            "clientip",
            "remote_ip",
            "remote_addr",
            "remoteAddress",
            "ClientHost",
            "client.ip",
        ])
    }

    /// Whom a proxy passed it on to.
    pub fn upstream(&self) -> Option<&'a str> {
        self.first_of(&[
            "upstream",
            "upstream_address",
            "upstream_addr",
            "upstream_host",
            "backend",
        ])
    }

    /// The value of the first of `names` that a field has, at any depth.
    fn first_of(&self, names: &[&str]) -> Option<&'a str> {
        names.iter().find_map(|name| {
            let parent = |field: &Field<'a>| field.name.strip_suffix(name);
            let is_named =
                |it: &Field<'a>| parent(it).is_some_and(|it| it.is_empty() || it.ends_with('.'));
            self.fields().find(is_named).map(|field| field.value)
        })
    }

    /// How long the request took: a number and its unit. The unit is empty if the number has its
    /// own, or if nothing tells it.
    pub fn duration(&self) -> Option<(&'a str, &'static str)> {
        let named = self.fields_named(|it| names::duration_unit(it).is_some(), |_, _| true);
        let timed = named.filter_map(|field| {
            let by_name = names::duration_unit(field.name)?;
            if request::has_time_unit(field.value) {
                return Some((0, field.value, ""));
            }
            field.value.parse::<f64>().ok()?;
            match Some(by_name).filter(|unit| !unit.is_empty()) {
                Some(unit) => Some((1, field.value, unit)),
                None => Some(match self.unit_by_format(field.name) {
                    Some(unit) => (1, field.value, unit),
                    None => (2, field.value, ""),
                }),
            }
        });
        let surest = timed.min_by_key(|(doubt, ..)| *doubt);
        surest.map(|(_, number, unit)| (number, unit)).or_else(|| {
            let request = self.request_in_message()?;
            (!request.duration.is_empty()).then_some((request.duration, request.unit))
        })
    }

    fn unit_by_format(&self, name: &str) -> Option<&'static str> {
        JSON_PROFILES.iter().find_map(|profile| {
            let unit = profile.units.get(name)?;
            let mut required = profile.required_fields.iter();
            required
                .all(|it| self.field(it).is_some())
                .then_some(unit.as_str())
        })
    }

    /// nginx's `"request": "GET /a HTTP/1.1"`, or else the message.
    fn request_line(&self) -> Option<Request<'a>> {
        let Some(line) = self.field("request") else {
            return self.request_in_message();
        };
        let mut request = Request::default();
        request.read_line(line);
        Some(request)
    }

    /// In text, such a request is among the fields already.
    #[inline]
    fn request_in_message(&self) -> Option<Request<'a>> {
        let is_structured = matches!(self.syntax, Syntax::Json | Syntax::Logfmt);
        (is_structured && !self.lacks_message()).then(|| Request::find(self.message))?
    }
}
