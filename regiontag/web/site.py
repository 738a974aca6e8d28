"""What the routes work with."""

import io
import threading
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from regiontag.actions.explain import layers
from regiontag.collection import Collection
from regiontag.web.uploads import Uploads
from regiontag_core import layout
from regiontag_core.media.images import decode_picture, decode_preview, encode_preview
from regiontag_core.methods import Preset, find_method


class Site:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.review = collection.review()
        self.uploads = Uploads()
        self._catalogue = collection.open()
        # Explanations are computed in this process, and must leave it a core for the grid.
        self._explaining = threading.Lock()

    def method(self, name: str | None) -> Preset:
        return self.collection.open().usual_method() if name is None else find_method(name)

    def preview(self, picture: str) -> bytes:
        if stored := self._catalogue.packs.read(layout.PREVIEW, picture):
            return stored
        if uploaded := self.uploads.picture(picture):
            return encode_preview(uploaded)
        raise HTTPException(404, "there is no preview of this picture")

    def original_size(self, picture: str) -> tuple[int, int]:
        """Upright."""
        return decode_preview(self.preview(picture)).original_size

    def compare(self, query: str, other: str, method: Preset) -> layers.PairLayers:
        """Every kind of layer, by the method's own cue where it has one of that kind."""
        pair = self._viewed(query), self._viewed(other)
        with self._explaining:
            overview, notes = layers.overview_cues(pair)
            cues = list({layers.kind_of(cue): cue for cue in (*overview, *method.cues)}.values())
            learnt = layers.learnt_by(self._catalogue, cues)
            found = layers.compare(*pair, cues, learnt)
        found.notes.extend(notes)
        return found

    def _viewed(self, picture: str) -> layers.Viewed:
        pixels = self.uploads.picture(picture) or decode_picture(io.BytesIO(self.preview(picture)))
        return layers.Viewed(pixels, self._catalogue.packs, picture)


async def _site(request: Request) -> Site:
    return request.app.state.site


SiteDependency = Annotated[Site, Depends(_site)]
