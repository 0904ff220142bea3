//! Functions on values of any kind, and on lists.

use std::cmp::Ordering;

use hashbrown::HashSet;
use regather_record::text::fold;

use super::Body::{Coalesce, Plain, Variadic};
use super::{Answer, each};
use crate::context::{Context, Items, check_size, flatten_into};
use crate::datum::Datum;
use crate::operators::{Comparison, Relation, equal, order};

family! { "General":
    /// The first value that is set, or else the last. Later ones are not evaluated.
    coalesce | fallback("values...") => Coalesce;
    "coalesce(@Missing, '', 'n/a')" => "'n/a'";

    /// The texts of the values, end to end.
    concat | concatenate("values...") => Variadic(|context, values| context.join(values));
    "concat('P', ['-', 1], null)" => "'P-1'";

    /// The values that are set, with the separator between them.
    join | concat_ws("separator, values...") => Plain(join);
    "'-'.join('A1', @Missing, ['P', 7])" => "'A1-P-7'";

    /// The value after the first key that equals `x`. A last value without a key is the default;
    /// without one, a miss gives `x`.
    map | translate("x, pairs..., default?") => Plain(map);
    "'y'.map('Y', 'yes', 'N', 'no')" => "'yes'";
    "'?'.map('Y', 'yes')" => "'?'";
    "'?'.map('Y', 'yes', 'other')" => "'other'";

    /// Whether `x` equals one of the values.
    inList("x, values...") => Plain(in_list);
    "'b'.inList('A', ['B', 'C'])" => "true";

    /// One flat list of the values, leaving out nulls.
    collect | combine("values...") => Variadic(|context, values| context.collect(present(values), |_, value| Ok(value)));
    "collect(1, [2, 3], @Missing)" => "[1, 2, 3]";

    /// The greatest value that is set, in the order of `sort`.
    maxValue("values...") => Variadic(|_, values| Ok(extreme(values, Ordering::Greater)));
    "maxValue('9', '10', '')" => "'10'";

    /// The least value that is set, in the order of `sort`.
    minValue("values...") => Variadic(|_, values| Ok(extreme(values, Ordering::Less)));
    "minValue(['b', 'C', ''])" => "'b'";

    /// The first value other than null.
    firstValue("values...") => Variadic(|_, values| Ok(present(values).next().unwrap_or(Datum::Null)));
    "'a;b'.split(';').firstValue" => "'a'";

    /// The last value other than null.
    lastValue("values...") => Variadic(|_, values| Ok(present(values).next_back().unwrap_or(Datum::Null)));
    "'a;b'.split(';').lastValue" => "'b'";

    /// How many values there are other than null.
    countValues("values...") => Variadic(|_, values| Ok(present(values).count().into()));
    "countValues(['a', 'b'], @Missing)" => "2";

    /// The values without repeats, ignoring case and leaving out nulls.
    distinct("values...") => Variadic(distinct);
    "['b', 'a', 'B'].distinct" => "['b', 'a']";

    /// The values in order, leaving out nulls: numbers by size, then dates, then text ignoring case.
    sort("values...") => Variadic(sort);
    "['b', '10', 'A', 9].sort" => "[9, '10', 'A', 'b']";

    /// Whether the two have the same text, heeding case.
    equalsExact("a, b") => Plain(|_, pair| Ok(Datum::Bool(pair[0].to_text() == pair[1].to_text())));
    "'mW'.equalsExact('MW')" => "false";
}

fn present<'s>(values: &[Datum<'s>]) -> impl DoubleEndedIterator<Item = Datum<'s>> {
    values.iter().copied().filter(|value| !matches!(value, Datum::Null))
}

fn join<'s>(context: &mut Context<'s>, arguments: &[Datum<'s>]) -> Answer<'s> {
    let separator = context.text(&arguments[0])?;
    let mut values = Items::new();
    flatten_into(&mut values, &arguments[1..])?;
    context.build(|out| {
        values.iter().filter(|value| !value.is_unset()).enumerate().try_for_each(
            |(index, value)| {
                out.push_str(if index > 0 { separator } else { "" });
                value.write(out);
                check_size(out.len())
            },
        )
    })
}

fn map<'s>(context: &mut Context<'s>, arguments: &[Datum<'s>]) -> Answer<'s> {
    let (mut table, mut flat) = (&arguments[1..], Items::new());
    if table.iter().any(|entry| matches!(entry, Datum::List(_))) {
        flatten_into(&mut flat, table)?;
        table = &flat;
    }
    let (pairs, default) = table.as_chunks();
    each(context, arguments[0], &|_, wanted| {
        let found = pairs.iter().find(|[key, _]| equal(wanted, *key)).map(|[_, value]| value);
        Ok(found.or(default.first()).copied().unwrap_or(wanted))
    })
}

fn in_list<'s>(context: &mut Context<'s>, arguments: &[Datum<'s>]) -> Answer<'s> {
    let values = Datum::List(&arguments[1..]);
    Comparison::new(Relation::In).holds(arguments[0], values, context.regexes).map(Datum::Bool)
}

fn extreme<'s>(values: &[Datum<'s>], side: Ordering) -> Datum<'s> {
    let set = values.iter().copied().filter(|value| !value.is_unset());
    set.reduce(|best, value| if order(value, best) == side { value } else { best })
        .unwrap_or(Datum::Null)
}

fn distinct<'s>(context: &mut Context<'s>, values: &[Datum<'s>]) -> Answer<'s> {
    check_size(crate::datum::weight(values))?;
    let mut seen = HashSet::new();
    let firsts = present(values).filter(|value| seen.insert(fold(&value.to_text())));
    context.collect(firsts, |_, value| Ok(value))
}

fn sort<'s>(context: &mut Context<'s>, values: &[Datum<'s>]) -> Answer<'s> {
    check_size(crate::datum::weight(values))?;
    let mut sorted: Items = present(values).collect();
    sorted.sort_by(|left, right| order(*left, *right));
    context.list(&sorted)
}
