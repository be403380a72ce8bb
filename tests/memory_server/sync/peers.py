"""Machines that exchange memories."""

from memory_server.sync.coverage import OneRepo
from memory_server.sync.sharing import Sharing, choose
from memory_server.tools.sync import SyncTools
from tests.memory_server.backup.machines import REPOS, Machine

ROLES = ("home", "laptop", "work")
API = REPOS[1]


class Peer(Machine):
    """It syncs only when told to, unless its jobs are started."""

    service = None

    def start(self):
        if self.service:
            self.service.close()
        super().start()
        self.service = SyncTools(self.memories)
        self.callback(self.service.close)

    @property
    def replica(self):
        return self.service.replica

    def sync(self):
        self.replica.sync()

    def start_jobs(self):
        for job in self.service.jobs:
            job.start()
            self.callback(job.stop, 60)

    def shared(self):
        """Its contents but for what stays on a machine: private text, usage, and who else deleted a memory."""
        found = self.contents()
        for key, value in found.items():
            if key[0] == "tombstone":
                found[key] = None
            for name in ("private", "usage", "embed_key"):
                value.get("state", {}).pop(name, None)
        return found


class Teammate(Peer):
    """It shares the repo API through the git remote of its clone. Its store may hold other repos too."""

    clone = None

    def start(self):
        Machine.start(self)
        if self.clone:
            self.repo = self.engine.registry.save(self.engine.registry.provisional(API))
            self.share = Sharing(self.memories).save(choose(self.repo, self.clone, None, None))

    @property
    def replica(self):
        return self.share.replicas[-1]

    def shared(self):
        """What it would send of the memories that are not deleted."""
        offered = OneRepo(self.memories, self.repo.id, None).offered(None)
        return {each.subject: each.encoded() for each in offered if each.memory}


def settle(*peers):
    """Sync until nobody has anything left to say, which must not take long."""
    for _ in range(7):
        before = [(peer.replica.progress.sent, peer.replica.progress.received) for peer in peers]
        for peer in peers:
            peer.memories.save_usage()
            peer.sync()
        if before == [(peer.replica.progress.sent, peer.replica.progress.received) for peer in peers]:
            return
    raise AssertionError("The machines keep writing.")
