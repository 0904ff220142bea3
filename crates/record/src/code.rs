//! The stable codes of findings.

macro_rules! codes {
    ($($variant:ident = $name:literal: $meaning:literal,)*) => {
        crate::keywords! {
            /// What a finding is about. A code's name, such as `required-field`, never changes.
            #[non_exhaustive]
            pub enum Code {
                $(#[doc = $meaning] $variant = $name,)*
            }
        }

        impl Code {
            /// What it means, in a sentence.
            pub fn meaning(self) -> &'static str {
                match self { $(Code::$variant => $meaning,)* }
            }
        }
    };
}

codes! {
    AbstractClass = "abstract-class": "An object has a class that is only meant to be extended.",
    AlreadyLoaded = "already-loaded": "A file repeats or changes content whose rows a table has already added.",
    AmbiguousDialect = "ambiguous-dialect": "Delimited text seems to need a delimiter, quote or escape that is not set.",
    AmbiguousSheet = "ambiguous-sheet": "Several sheets have the columns that the job needs.",
    BadEncoding = "bad-encoding": "The bytes are not text in the file's encoding.",
    BadName = "bad-name": "An ID fits none of the naming templates of its class.",
    BadPattern = "bad-pattern": "A value does not match its attribute's pattern.",
    BadQuote = "bad-quote": "A quoted field does not end where a field should.",
    BadSyntax = "bad-syntax": "The file is not well formed in its format.",
    BehindWatermark = "behind-watermark": "An incremental input has unseen rows that are older than its watermark.",
    Conflict = "conflict": "A filled value lost to a different one.",
    DanglingReference = "dangling-reference": "An association points to an object that does not exist.",
    DatabaseError = "database-error": "The database refused a row.",
    DroppedColumn = "dropped-column": "A column of the last delivery is missing from this one.",
    DuplicateAttribute = "duplicate-attribute": "Two columns of a record give different values for one attribute.",
    DuplicateFile = "duplicate-file": "A file repeats the content of one that has been superseded.",
    DuplicateHeader = "duplicate-header": "Two columns have the same header, so the later was renamed.",
    DuplicateRecord = "duplicate-record": "A record is repeated in one delivery.",
    EmptyFile = "empty-file": "The file has no bytes.",
    ErrorCell = "error-cell": "A workbook cell holds an error such as `#N/A`, or a formula without a cached result.",
    ExpressionError = "expression-error": "An expression failed on a row.",
    FileRule = "file-rule": "The register's file rule rejected the file.",
    FormulaEscaped = "formula-escaped": "Cells that a spreadsheet would run as formulas were written with a leading apostrophe.",
    InvalidId = "invalid-id": "An ID or key is a number whose digits a spreadsheet has dropped.",
    InvalidValue = "invalid-value": "A value cannot be read as its type.",
    LimitExceeded = "limit-exceeded": "The input is past a limit on size, width, depth or packing.",
    MassDelete = "mass-delete": "A Full delivery or a sync would delete more records than `max_delete_percent` allows.",
    MissingAttribute = "missing-attribute": "An object lacks an attribute that its class requires.",
    MissingColumn = "missing-column": "The file lacks a column that the job needs.",
    MissingId = "missing-id": "A row has no ID, or no attribute name or association target.",
    MissingPart = "missing-part": "A combined Full delivery has fewer files than the last.",
    MissingRow = "missing-row": "A sync deleted or changed a row that its input lacks.",
    MissingUnit = "missing-unit": "A value has no unit, and its attribute has a fixed one.",
    NoFiles = "no-files": "No file matches the pattern.",
    NoRecords = "no-records": "The record selector matches nothing.",
    NotInList = "not-in-list": "A value is not among its attribute's listed values.",
    NotInTable = "not-in-table": "A value is missing from the validating table.",
    OrphanRecord = "orphan-record": "No Primary register has a record with this ID.",
    OutOfOrder = "out-of-order": "A file changed after later files were captured.",
    PriorityTie = "priority-tie": "Registers of equal priority give different values.",
    RecordRule = "record-rule": "The register's record rule rejected the row.",
    RequiredField = "required-field": "A required cell is unset.",
    RowIgnored = "row-ignored": "The database dropped a row without an error, as a trigger can.",
    RuleFailed = "rule-failed": "A connector rule failed on a row.",
    SkippedPreamble = "skipped-preamble": "Rows above the header were skipped.",
    SyncIncomplete = "sync-incomplete": "A sync could not make its table agree with its input.",
    TooFewFields = "too-few-fields": "A row has fewer fields than the header.",
    TooManyDuplicates = "too-many-duplicates": "The file has more repeated records than its limit allows.",
    TooManyErrors = "too-many-errors": "The file has more unset required cells than its limit allows.",
    TooManyFields = "too-many-fields": "A row has more fields than the header.",
    TotalsRow = "totals-row": "A last row of totals was filtered.",
    TruncatedFile = "truncated-file": "The file ends in the middle of a row, or changed while it was read.",
    TypeMismatch = "type-mismatch": "A value does not fit the type guessed for its column.",
    UnknownClass = "unknown-class": "A class is not in the library.",
    UnknownColumn = "unknown-column": "A setting or expression names a column that the file lacks.",
    UnknownUnit = "unknown-unit": "A unit is not in its attribute's measure.",
    UnmappedColumn = "unmapped-column": "A column maps to no attribute of the library.",
    UnreadableFile = "unreadable-file": "The file cannot be opened, or lacks the sheet or format asked for.",
    UnresolvedId = "unresolved-id": "An ID or target fits no naming template.",
    UntypedCells = "untyped-cells": "A migrated register holds typed cells that state format 1 stored as text.",
    ValueRounded = "value-rounded": "A value was rounded to the precision that its column declares.",
}
