"""Checklist: what the photos are searched for, and teaching it something new."""

from streetsense.dashboard.shell.address import address_of, linked_selection
from streetsense.dashboard.shell.frame import show_method, start_study_page, toolbar
from streetsense.dashboard.shell.links import show_link
from streetsense.dashboard.teach.checklist_view import show_checklist
from streetsense.dashboard.teach.item_view import show_item

METHOD = """An item starts from a few words, and each screen of answers refits it. Your answer on a photo
always holds. Photos that were chosen to teach cannot measure, so the check draws others at random. An item is
stated as a finding only once it has passed a check."""

study = start_study_page("Map")
study.require_findings()
show_method(METHOD)
if key := linked_selection("item", lambda key: key in study.checklist, what="Item"):
    with toolbar():
        show_link("All items", address_of("checklist", resume=False))
    show_item(study, study.checklist[key])
else:
    show_checklist(study)
