//! The bridge for R: one function, which `R/bridge.R` calls through `src/init.c`.

mod from_r;
mod to_r;

use hectad_bridge::{self as bridge, Error, Interface, Message, Request};
use savvy::{FunctionArgs, FunctionSexp, ListSexp, RawSexp, Sexp, savvy};
use serde_json::json;

unsafe extern "C" {
    fn R_CheckUserInterrupt();
}

/// Returns the reply as a list, or else a list of `error` and `kind`.
#[savvy]
fn call_bridge(
    command: &str,
    settings: ListSexp,
    tables: ListSexp,
    progress: FunctionSexp,
    records: Option<RawSexp>,
) -> savvy::Result<Sexp> {
    let convert_table =
        |(name, columns): (&str, Sexp)| Ok((name.to_owned(), from_r::convert_columns(columns)?));
    let tables: Vec<_> = tables
        .iter()
        .map(convert_table)
        .collect::<savvy::Result<_>>()?;
    let (command, settings) = (command.to_owned(), from_r::convert_object(&settings)?);
    let records = records.map(|bytes| bytes.to_vec());
    let convert_table = |(name, columns)| Ok((name, bridge::build_table(columns)?));
    let tables: bridge::Result<_> = tables.into_iter().map(convert_table).collect();
    let request = tables.and_then(|tables| {
        let mut request = Request::new(Interface::R, settings, tables, records);
        Ok((request.threads()?, request))
    });
    let (threads, request) = match request {
        Ok(parsed_request) => parsed_request,
        Err(error) => return build_error_list(&error),
    };
    let run_command = move |monitor: bridge::Monitor| bridge::call(&command, request, monitor);
    let poll = |(completed_count, total_count): bridge::Progress| -> savvy::Result<()> {
        // SAFETY: this is R's thread, and `unwind_protect` turns R's jump into an error.
        unsafe {
            savvy::unwind_protect(|| {
                R_CheckUserInterrupt();
                savvy::sexp::null::null()
            })?;
        }
        if total_count > 0 {
            let mut arguments = FunctionArgs::new();
            arguments.add("done", completed_count as f64)?;
            arguments.add("total", total_count as f64)?;
            progress.call(arguments)?;
        }
        Ok(())
    };
    match bridge::supervise(threads, run_command, poll)? {
        Ok(reply) => to_r::convert_reply(&reply),
        Err(error) => build_error_list(&error),
    }
}

fn build_error_list(error: &Error) -> savvy::Result<Sexp> {
    let kind = match error {
        Error::Input(_) => "input",
        Error::Write { .. } => "write",
        _ => "internal",
    };
    to_r::convert_value(
        &json!({ "error": Message::from_display(error).render(Interface::R), "kind": kind }),
    )
}
