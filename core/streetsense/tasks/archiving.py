"""Saving a whole study as one zip: a copy for others, or a backup."""

import io
from pathlib import Path

from streetsense.grammar import listed
from streetsense.imagery.encoding import jpeg_bytes
from streetsense.network.incidents import incident_labels, shareable_counts
from streetsense.planning.redacting import public_records
from streetsense.study import schema
from streetsense.study.archives import Redaction, write_archive
from streetsense.study.store import Study, open_study
from streetsense.system.progress import Progress, silent
from streetsense.vision.privacy.regions import SHARED_SIDE
from streetsense.vision.privacy.sharing import public_photo

FOR_OTHERS = "It is made for others: its photos are blurred, and it has none of your notes or prices."
AS_BACKUP = "It is a backup, with your original photos, notes and prices: keep it to yourself."


def save_archive(
    study: Study, path: Path, *, backup: bool = False, with_photos: bool = True, progress: Progress = silent
) -> str:
    """Write the archive, and return a few sentences on what it holds and lacks."""
    study = open_study(study.folder)
    if backup:
        lacking = write_archive(study, path, with_photos=with_photos, progress=progress)
        return f"{AS_BACKUP} {lacking}".strip()

    def blurred_copy(row: int) -> bytes | None:
        # A panorama's view is a quarter of its width, so it is opened larger than it will be.
        public = public_photo(study, row, shortest_side=2 * SHARED_SIDE)
        if public.error:
            raise public.error
        return jpeg_bytes(public.image, longest_side=SHARED_SIDE) if public.image else None

    records = public_records(study)
    files: dict[str, str | bytes] = {schema.PLANS: records.text}
    if incident_labels(study):
        counts = io.BytesIO()
        shareable_counts(study).to_parquet(counts, index=False, write_page_checksum=True)
        files[schema.INCIDENTS] = counts.getvalue()
    redaction = Redaction(blurred_copy, files)
    lacking = write_archive(study, path, with_photos=with_photos, redaction=redaction, progress=progress)
    remarks = [FOR_OTHERS, lacking]
    if schema.INCIDENTS in files:
        remarks.append("Of the incidents it has each segment's count, and no single record.")
    if records.priced_plans:
        remarks.append(f"Plans with a budget in money are left out: {listed(records.priced_plans)}.")
    if records.edited_drafts:
        remarks.append(f"Edited drafts are left out until they are adopted: {listed(records.edited_drafts)}.")
    return " ".join(filter(None, remarks))
