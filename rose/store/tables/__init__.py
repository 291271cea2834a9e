"""The store's current format. A change here needs a migration."""

# ruff: noqa: F403
from rose.store.tables.base import *
from rose.store.tables.curation import *
from rose.store.tables.queued import *
from rose.store.tables.ranking import *
from rose.store.tables.scoring import *
from rose.store.tables.service import *
from rose.store.tables.versions import *
