import time

from absl.testing import absltest

from scoped_summary.events.local import LocalStorage
from tests import support


class LocalStorageTest(support.TestCase):
    def test_a_listing_shows_each_new_file_at_once(self):
        storage = LocalStorage(str(self.top))
        for number, pause in enumerate((0, 0, 0.03, 0, 0.03)):
            time.sleep(pause)  # A folder that has been quiet gets its listing kept.
            self.assertLen(storage.list_files(""), number)
            (self.top / f"tfevents{number}").touch()
            self.assertLen(storage.list_files(""), number + 1)


if __name__ == "__main__":
    absltest.main()
