"""The invented projects of the simulated team, and the tasks that it is given."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Project:
    """In each template, NAME stands for the name of a module."""

    folder: str
    module: str  # the path of a module
    shared: tuple[str, ...]  # modules that every task reads and none edits
    code: str  # one function, of which a module holds several
    edit: tuple[str, str]
    test: str
    passed: str
    failed: str
    chores: tuple[tuple[str, str], ...]  # other commands, with their output


class Task(NamedTuple):
    project: Project
    module: str  # no two tasks share one, so that only the story makes sessions clash
    title: str
    prompt: str
    branch: str = "main"
    worktree: str = ""

    @property
    def folder(self) -> str:
        return self.project.folder + self.worktree


STOREFRONT = Project(
    "/home/dev/src/storefront",
    "src/NAME.ts",
    ("routes", "session", "api/client", "money"),
    """export async function loadNAME(client: Client, id: string): Promise<Result> {
  const response = await client.get(`/NAME/${id}`);
  if (!response.ok) {
    throw new RequestError("could not load NAME", response.status);
  }
  const body = await response.json();
  return { id, items: body.items ?? [], updatedAt: new Date(body.updated_at) };
}
""",
    ("  const body = await response.json();", "  const body = schema.parse(await response.json());"),
    "npm test -- NAME",
    " PASS  src/NAME.test.ts\n\nTest Files  1 passed (1)\n     Tests  18 passed (18)\n  Duration  1.42s",
    " FAIL  src/NAME.test.ts > totals\nAssertionError: expected 19.98 to be 19.99\n\n Tests  1 failed | 17 passed (18)",
    (("npx tsc --noEmit", ""), ("npm run lint", "Checked 214 files in 380ms. No problems.")),
)
PAYMENTS = Project(
    "/home/dev/src/payments-api",
    "payments/NAME.py",
    ("models", "settings", "gateway", "errors"),
    '''def load_NAME(db: Session, account_id: UUID, *, limit: int = 100) -> list[Entry]:
    """The newest entries of one account."""
    query = select(Entry).where(Entry.account_id == account_id, Entry.kind == "NAME")
    rows = db.scalars(query.order_by(Entry.created_at.desc()).limit(limit)).all()
    if not rows:
        log.info("nothing to load", account=account_id)
    return list(rows)
''',
    ("    return list(rows)", "    return [row for row in rows if not row.voided]"),
    "pytest tests/test_NAME.py -q",
    "........................                                  [100%]\n24 passed in 2.31s",
    "FAILED tests/test_NAME.py::test_replay - assert 409 == 200\n1 failed, 23 passed in 2.48s",
    (("ruff check .", "All checks passed!"), ("mypy payments", "Success: no issues found in 61 source files")),
)
TELEMETRY = Project(
    "/home/dev/src/telemetry",
    "src/NAME.rs",
    ("lib", "config", "wire", "clock"),
    """pub fn drain_NAME(queue: &mut Queue, limit: usize) -> Result<Batch, Error> {
    let mut batch = Batch::new();
    while let Some(sample) = queue.pop() {
        batch.push(sample.validate()?);
        if batch.len() == limit {
            break;
        }
    }
    Ok(batch)
}
""",
    ("    let mut batch = Batch::new();", "    let mut batch = Batch::with_capacity(limit);"),
    "cargo test NAME",
    "running 31 tests\n...............................\ntest result: ok. 31 passed; 0 failed; finished in 0.84s",
    "error[E0502]: cannot borrow `queue` as mutable because it is also borrowed as immutable\n --> src/NAME.rs:48:9",
    (("cargo clippy", "    Finished `dev` profile in 3.12s"), ("cargo bench ingest", "ingest/1k  time: [41.2 µs]")),
)
INFRA = Project(
    "/home/dev/src/infra",
    "modules/NAME/main.tf",
    ("network", "iam", "dns"),
    """resource "aws_cloudwatch_metric_alarm" "NAME" {
  alarm_name          = "${var.environment}-NAME"
  comparison_operator = "GreaterThanThreshold"
  evaluation_periods  = 1
  threshold           = var.threshold
  alarm_actions       = [aws_sns_topic.on_call.arn]
}
""",
    ("  evaluation_periods  = 1", "  evaluation_periods  = 3"),
    "terraform plan -target=module.NAME",
    "Plan: 2 to add, 1 to change, 0 to destroy.",
    'Error: Reference to undeclared input variable "region"\n  on modules/NAME/main.tf line 12',
    (("terraform validate", "Success! The configuration is valid."), ("terraform fmt -check", "")),
)
HANDBOOK = Project(
    "/home/dev/src/handbook",
    "docs/NAME.md",
    ("index", "glossary", "style"),
    """## About NAME

Start from a clean checkout and run the set-up script once. It is safe to run again.
If a step fails, the log names the file and the line; fix that first, then retry.
See the glossary for the terms used on this page.
""",
    ("See the glossary for the terms used on this page.", "The [glossary](glossary.md) defines each term."),
    "mkdocs build --strict",
    "INFO - Documentation built in 1.87 seconds",
    "WARNING - docs/NAME.md links to 'setup.md', which is not found\nAborted with 1 warning in strict mode",
    (("vale docs", "0 errors, 0 warnings and 0 suggestions in 42 files."),),
)

# The story casts these by module; the rest make the day's history, and then come round again.
TASKS = (
    Task(STOREFRONT, "checkout", "Fix checkout rounding", "Totals are a cent short with three items. Find out why."),
    Task(STOREFRONT, "coupons", "Stack coupon codes", "Let a cart hold two coupons, best discount first."),
    Task(STOREFRONT, "shipping", "Estimate shipping in the cart", "Show a shipping estimate before checkout."),
    Task(
        STOREFRONT,
        "wishlist",
        "Build the wishlist page",
        "Add a wishlist page that works for guests too.",
        "feat/wishlist",
        "/.claude/worktrees/wishlist",
    ),
    Task(STOREFRONT, "search", "Debounce the search box", "Search fires on every key. Debounce it."),
    Task(STOREFRONT, "theme", "Add a dark theme", "Add a dark theme that follows the system setting."),
    Task(STOREFRONT, "gallery", "Lazy-load product images", "The product page loads every image up front. Fix that."),
    Task(STOREFRONT, "reviews", "Paginate reviews", "Reviews should load twenty at a time."),
    Task(STOREFRONT, "locale", "Translate the basket", "Move the basket's strings into the message catalogue."),
    Task(STOREFRONT, "menu", "Make the menu accessible", "The menu cannot be used from a keyboard."),
    Task(
        PAYMENTS, "webhooks", "Retry failed webhooks", "Retry failed webhooks with backoff. Survey the callers first."
    ),
    Task(PAYMENTS, "refunds", "Support partial refunds", "Allow refunding part of a charge, more than once."),
    Task(PAYMENTS, "ledger", "Reconcile the ledger nightly", "Write the nightly job that checks ledger against bank."),
    Task(PAYMENTS, "idempotency", "Add idempotency keys", "A retried POST must never charge twice."),
    Task(PAYMENTS, "invoices", "Speed up invoice export", "Exporting a year of invoices times out. Profile it."),
    Task(PAYMENTS, "limits", "Rate-limit by account", "Limit each account to fifty requests a second."),
    Task(PAYMENTS, "currency", "Handle zero-decimal currencies", "Yen amounts come out a hundred times too small."),
    Task(PAYMENTS, "disputes", "Record dispute evidence", "Store the evidence files that come with a dispute."),
    Task(TELEMETRY, "retention", "Expire old samples", "The disk fills up in a month. Expire old samples."),
    Task(TELEMETRY, "histogram", "Merge histograms exactly", "Merged percentiles drift. Make the merge exact."),
    Task(TELEMETRY, "ingest", "Batch the ingest path", "Ingest allocates for each sample. Batch it."),
    Task(TELEMETRY, "spool", "Spool to disk when offline", "Keep samples on disk while the collector is down."),
    Task(TELEMETRY, "labels", "Cap label cardinality", "One bad label made a million series. Put a cap on it."),
    Task(TELEMETRY, "shutdown", "Flush on shutdown", "The last second of samples is lost on exit."),
    Task(TELEMETRY, "exporter", "Add an OTLP exporter", "Export metrics over OTLP as well."),
    Task(INFRA, "replica", "Add a read replica", "Add a read replica for reporting, and apply it to staging."),
    Task(INFRA, "alarms", "Quieten the flapping alarms", "The latency alarm fires every night. Tune it."),
    Task(INFRA, "backups", "Test the backup restore", "Restore last night's backup into a scratch database weekly."),
    Task(INFRA, "certificates", "Renew certificates automatically", "Certificates should renew without a ticket."),
    Task(INFRA, "runners", "Autoscale the CI runners", "Scale the CI runners to zero at night."),
    Task(HANDBOOK, "onboarding", "Rewrite the onboarding guide", "The onboarding guide is a year old. Update it."),
    Task(HANDBOOK, "incidents", "Write the incident runbook", "Turn the last three incident notes into a runbook."),
    Task(HANDBOOK, "releases", "Document the release steps", "Write down how a release is cut."),
    Task(HANDBOOK, "links", "Mend the broken links", "Find the dead links and fix them."),
)

FOLLOW_UPS = (
    "Good. Now cover the edge cases with tests.",
    "That works. Can you simplify it?",
    "Handle the empty case too.",
    "Check that nothing else depends on the old behaviour.",
    "Tidy the names, then commit.",
    "Review your own diff and fix what you find.",
)
REPLIES = (
    "Done. The change is in `PATH`, and the checks pass.",
    "I reworked `PATH` and added two tests:\n\n- the empty case\n- a repeated call\n\nBoth pass.",
    "The cause was an unchecked value in `PATH`. It is now validated where it is read, and the tests pass.",
    "`PATH` is shorter now and behaves the same. Nothing else relied on the old order.",
)
THOUGHTS = (
    "I should see how the callers use this before I change it.",
    "The smallest safe change is to check the value where it is read.",
    "Run the checks now, so that a failure points at one edit.",
)
ERRANDS = ("Find every caller", "Survey the tests", "Check the error handling", "Look for similar code")
QUESTIONS = (
    ("Should the old behaviour stay behind a flag?", ("Keep a flag", "Remove it")),
    ("This changes a public name. Keep an alias?", ("Keep an alias", "Break it")),
    ("Shall I migrate the existing data as well?", ("Migrate now", "Leave it")),
)
