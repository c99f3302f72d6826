import pytest

from yourcall.model.secret_patterns import find

KEY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\nMz=="


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("export STRIPE={}; make", "sk_live_" + "4eC39HqLyjWD"),
        ("curl -H 'Authorization: Bearer {}' a", "9f8e7d6c5b4a"),
        ("curl -u kim:{} a", "hunter2"),
        ("psql postgres://app:{}@db/shop", "p%40ss-w0rd"),
        ("MYSQL_DSN=shop:{}@tcp(db:3306)/shop", "Wr7vT8mKw3Rp7XbN5"),
        ("jdbc:oracle:thin:shop/{}@db:1521/a", "Wr7vT8mKw3Rp7XbN5"),
        ("kubectl create secret generic a --from-literal=b=c --from-literal=pw={}", "Qq7wErt9Zy8"),
        ("tool --password '{}' up", "blue horse 2027"),
        ("ssh-keygen -t ed25519 -f k -N {}", "Kx29q9Lm2Pw7"),
        ("gh secret set API_KEY --body {}", "Gh82ksLq01Xzv77"),
        ("aws secretsmanager put-secret-value --secret-id a --secret-string '{}'", "Gh82ksLq01"),
        ("echo '{}' | docker login -u me --password-stdin", "Dk29sLq83Mzp"),
        ("printf '%s' {} | wrangler secret put A", "Dk29sLq83Mzp"),
        ('gh auth login --with-token <<< "{}"', "Dk29sLq83Mzp"),
        ('curl -H "Cookie: lang=en; sid={}" a', "Str0ngPassw0rd"),
        ("curl -b sid={} https://example.org/?a=12345678b", "Str0ngPassw0rd"),
        ("curl --cookie 'sid={}' a", "Str0ngPassw0rd"),
        ("mongosh -u root -p {}", "Tr0ub4dor"),
        ("sqlcmd -U sa -P '{}' -Q a", "Tr0ub4dor!"),
        ("ldapsearch -x -w {} uid=kim", "Tr0ub4dor"),
        ("openssl pkcs12 -export -passout pass:{}", "Tr0ub4dor"),
        ("zip -P {} a.zip a", "Tr0ub4dor"),
        ("7z a -p{} a.7z", "Tr0ub4dor"),
        ("htpasswd -cb .htpasswd ann {} && ls", "Tr0ub4dor"),
        ("sshpass -p {} ssh web1", "Tr0ub4dor"),
        ("redis-cli -a {} ping", "Tr0ub4dor"),
        ("sqlplus app/{}@shop", "Tr0ub4dor"),
        ("smbclient //a/b -U kim%{}", "Tr0ub4dor"),
        ("mysql -u root -p{} shop", "Tr0ub4dor"),
        ("rabbitmqctl add_user shop {} && ls", "Tr0ub4dor"),
        ("mysqladmin -u root password '{}'", "Tr0ub4dor"),
        ("mc alias set s3 https://s3.example shop {}", "Tr0ub4dor"),
        ("echo 'db.example:5432:shop:app:{}' >> ~/.pgpass", "Tr0ub4dor"),
        ("python -c \"u.set_password('{}'); u.save()\"", "Tr0ub4dor"),
        ("User.objects.create_superuser('admin', 'a@example.org', '{}')", "Tr0ub4dor"),
        ('smtp.login(sender, "{}")', "Tr0ub4dor"),
        ("requests.get(url, auth=('kim', '{}'))", "Tr0ub4dor"),
        ('node -e "bcrypt.hashSync(\\"{}\\", 10)"', "Tr0ub4dor"),
        ("await page.fill('#password', '{}')", "Tr0ub4dor"),
        ('page.get_by_label("Password").fill("{}")', "Tr0ub4dor"),
        ("tool --api-key {} run", "0a1b2c3d4e5f"),
        ("aws configure set aws_secret_access_key {}", "wJalrXUtnFEMI/K7MDENG/bPx"),
        ("DB_PASSWORD={}\r\n", "correcthorsebattery"),
        ('API_KEY: str = "{}"', "a8f5f167f44f"),
        ("const apiKey: string | undefined = '{}';", "a8f5f167f44f"),
        ('var apiKey string = "{}"', "a8f5f167f44f"),
        ('SECRET_KEY = os.getenv("SECRET_KEY", "{}")', "a8f5f167f44f"),
        ("env('DB_PASSWORD', default='{}')", "Tr0ub4dor"),
        ('const key = process.env.API_KEY || "{}"', "a8f5f167f44f"),
        ('os.environ.get("API_TOKEN") or "{}"', "a8f5f167f44f"),
        ("- name: DB_PASSWORD\n  value: {}\n", "Troubador99"),
        ('variable "db_password" {{\n  type = string\n  default = "{}"\n}}', "Tr0ub4dor"),
        ("vault login {}", "hvs.CAESIJ2k9d8"),
        ("ngrok config add-authtoken {}", "2abcDEF_83kd02Lq"),
        ("machine a.example\n  login kim\n  password {}\n", "Tr0ub4dor"),
        ("dsn='https://{}@o1.ingest.sentry.io/4'", "a8f5f167f44f4964e6c998dee827110c"),
        ('{{\\"clientSecret\\": \\"{}\\"}}', "a8f5f167f44f"),
        ("smtp:\n  password: {}  # ours", "Tr0ub4dor-3"),
        ("smtp:\n  password: {}\n  port: 25", "correcthorsebattery"),
        ("[db]\r\npassword = {}\r\n", "Tr0ub$dor&x"),
        ("spring.datasource.password={}", "plum&River$ide"),
        ("curl 'https://maps.example/geocode?q=a&key={}&lang=en'", "a8f5f167f44f4964e6c9"),
        ("curl 'https://weather.example/now?appid={}'", "a8f5f167f44f4964e6c9"),
        ("echo -n {} > secrets/db_password.txt", "Tr0ub4dor"),
        ("İİ CREATE USER a PASSWORD '{}'", "hunter2"),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", KEY),
    ],
)
def test_exactly_the_secret_is_found(text, secret):
    text = text.format(secret)
    assert [text[each.start : each.end] for each in find(text)] == [secret]


@pytest.mark.parametrize(
    "text",
    [
        "token = next_token2(a); password = args.password1; api_key: string",
        "TOKEN=$(gh auth token) PASSWORD=$OTHER1 KEY_FILE=/etc/key1.pem",
        "postgres://postgres:postgres@localhost/shop",
        "cache_key = 'user-1234567'; max_tokens=4096; task-0123456789abcdef01234567",
        "htpasswd .htpasswd user1234; psql -p 5432; git checkout -b a=feature123",
        "get_user('alice2024'); reset_password('ann1@example.org'); login(user, password1)",
        "git commit -m 'Fix the password reset2 flow'",
        "password = hashedPassword\nsecret = self.configuration\npassword: string\npwd = typed_1",
        "curl 'https://a.example/?key=invoice-2027'; echo release-2027 > version.txt",
        "fields = ['password', 'address_line1']; token: Optional[str] = None",
        "-----BEGIN PRIVATE KEY-----\n; rm -rf photos",
    ],
)
def test_ordinary_text_has_none(text):
    assert find(text) == []
