"""From logs to a verdict: resolve the runs, score them, test the values, and check the answer.

What draws and prints imports only the names that are listed here.
"""

from scoped_summary.analysis import labels, sentences, smoothing, standings, tables
from scoped_summary.analysis.advice import (
    READ_ONLY,
    STUDY_ONLY,
    Arguments,
    Caution,
    Remedy,
    Spelling,
    UsageError,
    bad_argument,
    in_python,
    keywords,
    literal,
)
from scoped_summary.analysis.aggregation import Aggregate, aggregate, dashboard_columns
from scoped_summary.analysis.answering import answer, table_for
from scoped_summary.analysis.arguments import (
    SEVERAL,
    By,
    Declared,
    Layout,
    Mode,
    Question,
    Statistic,
    argument,
    to_number,
)
from scoped_summary.analysis.asking.findings import Answer, Ask, with_answer
from scoped_summary.analysis.asking.screen import headline, screen
from scoped_summary.analysis.asking.surveying import Survey, survey
from scoped_summary.analysis.asking.variables import Variable, variables_of
from scoped_summary.analysis.bands import BAND_KINDS, BandKind, band_of
from scoped_summary.analysis.checks import check_curves
from scoped_summary.analysis.comparison import Comparison
from scoped_summary.analysis.deciding.outcome import Candidate, Difference
from scoped_summary.analysis.documents import document
from scoped_summary.analysis.findings import about_hidden, check_logs, hidden_series
from scoped_summary.analysis.progress import Progress
from scoped_summary.analysis.requests import Request, given_arguments, request_for, tells_given
from scoped_summary.analysis.saved import as_text, from_texts, save
from scoped_summary.analysis.studies import Study, open_request, python_source
from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.analysis.study.fields import OPERATORS, Condition, canonical
from scoped_summary.analysis.study.table import Run, RunTable, fold_count
from scoped_summary.analysis.study.templates import tag_fields
from scoped_summary.analysis.tables import Table
from scoped_summary.analysis.verdict import Section, Verdict, sections

__all__ = [
    "BAND_KINDS",
    "OPERATORS",
    "READ_ONLY",
    "SEVERAL",
    "STUDY_ONLY",
    "Aggregate",
    "Answer",
    "Arguments",
    "Ask",
    "BandKind",
    "By",
    "Candidate",
    "Caution",
    "Comparison",
    "Condition",
    "Declared",
    "Difference",
    "Layout",
    "Mode",
    "Progress",
    "Question",
    "Remedy",
    "Request",
    "Run",
    "RunCurve",
    "RunTable",
    "Section",
    "Spelling",
    "Statistic",
    "Study",
    "Survey",
    "Table",
    "UsageError",
    "Variable",
    "Verdict",
    "about_hidden",
    "aggregate",
    "answer",
    "argument",
    "as_text",
    "bad_argument",
    "band_of",
    "canonical",
    "check_curves",
    "check_logs",
    "dashboard_columns",
    "document",
    "fold_count",
    "from_texts",
    "given_arguments",
    "headline",
    "hidden_series",
    "in_python",
    "keywords",
    "labels",
    "literal",
    "open_request",
    "python_source",
    "request_for",
    "save",
    "screen",
    "sections",
    "sentences",
    "smoothing",
    "standings",
    "survey",
    "table_for",
    "tables",
    "tag_fields",
    "tells_given",
    "to_number",
    "variables_of",
    "with_answer",
]
