// The real migration and test commands of Django and of SQLAlchemy's Alembic.

#include "tests/e2e/databases/postgres.h"

namespace berm::test {
namespace {

using Orm = PostgresServer;
BERM_SUITE(Orm, as_ordinary_user(sealed_only()));

TEST_P(Orm, DjangoMigratesAndTestsUnaskedAndItsFlushIsHeld) {
  write("settings.py", R"(
SECRET_KEY, USE_TZ, DEFAULT_AUTO_FIELD = "dummy", True, "django.db.models.AutoField"
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "shop"}})");
  write("test_users.py", R"(
from django.contrib.auth.models import User
from django.test import TransactionTestCase
class Users(TransactionTestCase):
    def test_many(self):
        User.objects.bulk_create(User(username=n) for n in range(300))
        self.assertEqual(User.objects.all().delete()[0], 300))");
  set_env("DJANGO_SETTINGS_MODULE", "settings");
  const std::string django = "/usr/bin/python3 -m django ";
  guard(Answer::kNo);
  ASSERT_THAT(plain_shell(django + "migrate contenttypes && " + django + "migrate auth 0002"), Exits(0));
  EXPECT_THAT(run_shell(django + "migrate && " + django + "test"), AllOf(Succeeds(), Says("Ran 1 test")));
  EXPECT_EQ(read("~/asked"), "");
  write("reset.py",
        "import django\ndjango.setup()\ndjango.core.management.call_command('flush', interactive=False)");
  EXPECT_THAT(run_shell("/usr/bin/python3 -c 'import django.core.management, reset'"),
              AllOf(Fails(), Says("truncates auth_permission")));
}

TEST_P(Orm, AlembicGoesUpAndDownUnaskedUntilAnOldColumnWouldGo) {
  ASSERT_THAT(plain_shell("/usr/bin/python3 -m alembic.config init steps && sed -i "
                          "'s|^sqlalchemy.url.*|sqlalchemy.url = postgresql:///shop|' alembic.ini"),
              Exits(0));
  const std::string head = "from alembic import op\nimport sqlalchemy as sa\n";
  write("steps/versions/a.py", head + R"(revision, down_revision = "a", None
def upgrade():
    op.add_column("customers", sa.Column("age", sa.Integer, server_default="0", nullable=False))
    op.bulk_insert(op.create_table("tags", sa.Column("name", sa.Text)), [{"name": str(n)} for n in range(300)])
def downgrade():
    op.drop_table("tags")
    op.drop_column("customers", "age"))");
  write("steps/versions/b.py",
        head + "revision, down_revision = 'b', 'a'\ndef upgrade(): op.drop_column('customers', 'name')");
  const std::string alembic = "/usr/bin/python3 -m alembic.config ";
  guard(Answer::kNo);
  EXPECT_THAT(run_shell(alembic + "upgrade a && " + alembic + "downgrade base"), Succeeds());
  EXPECT_EQ(read("~/asked"), "");
  EXPECT_THAT(run_shell(alembic + "upgrade b"),
              AllOf(Fails(), Says("drops the column name of customers, with 2,000 rows")));
  guard(Answer::kYes);
  EXPECT_THAT(run_shell(alembic + "upgrade b"), Succeeds());
  EXPECT_EQ(ask("select * from customers where id = 1"), "1||0");
}

}  // namespace
}  // namespace berm::test
