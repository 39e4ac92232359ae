"""Every form keeps its text through a reload, and none stores a secret."""

from tests.support.board import make_task, step

BOXES = "textarea, input:is([type=text], [type=number], [type=url], [type=password])"
# Types into each box as a keyboard would, and returns the text of each that is no secret.
FILL = """const scope = document.querySelector("dialog[open]") ?? document.querySelector("main");
const filled = {};
for (const box of scope.querySelectorAll(arguments[0])) {
  if (box.disabled || !box.checkVisibility()) continue;
  const label = (box.ariaLabel ?? box.labels[0].innerText).trim();
  const isSecret = box.type === "password" || arguments[1].includes(label);
  box.value = isSecret ? "hunter2" : `${box.value}7`;
  box.dispatchEvent(new InputEvent("input", {bubbles: true}));
  await Promise.resolve();
  if (!isSecret) filled[label] = box.value;
}
return filled;"""
READ = """const scope = document.querySelector("dialog[open]") ?? document.querySelector("main");
return Object.fromEntries([...scope.querySelectorAll(arguments[0])].map((box) =>
  [(box.ariaLabel ?? box.labels[0].innerText).trim(), box.value]));"""
STORED = "return JSON.stringify([{...localStorage}, {...sessionStorage}])"
SECRET_BOXES = ["Environment", "Headers"]


def forms(task):
    """Each as its page, and the button that opens it if it is a dialog."""
    board = f"/board/{task.workflow['id']}"
    return [
        ("/settings", None),
        ("/settings", "Add provider"),
        ("/settings/tools", "Add server"),
        ("/settings/sandbox", None),
        ("/settings/variables", "Add variable"),
        ("/settings/general", None),
        ("/settings/general", "Clone"),
        ("/memory", None),
        ("/skills", "New skill"),
        ("/schedules", "New schedule"),
        ("/traffic", None),
        ("/data", None),
        ("/devices", None),
        (board, "New task"),
        (f"{board}/edit", None),
        (f"/board/task/{task.id}", "Edit task"),
        (f"/board/task/{task.id}", "Add Agent"),
    ]


def test_every_form_keeps_its_text_through_a_reload_and_stores_no_secret(desktop, work):
    def show(path, opener):
        desktop.open(work, path)
        if opener:
            desktop.click(opener)
        desktop.find(f"{'dialog' if opener else 'main'} :is({BOXES})")

    desktop.allowed_errors += ["beforeunload"]  # A page with a typed secret asks first.
    lost = {}
    for path, opener in forms(make_task(work, step("Plan"))):
        show(path, opener)
        typed = desktop.run(FILL, BOXES, SECRET_BOXES)
        assert "hunter2" not in desktop.run(STORED), (path, opener)
        show(path, opener)
        try:
            desktop.until(lambda t=typed: t.items() <= desktop.run(READ, BOXES).items(), seconds=5)
        except AssertionError:
            lost[path, opener] = typed.items() - desktop.run(READ, BOXES).items()
    assert lost == {}
