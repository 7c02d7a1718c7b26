//! Posts transactions to accounts, refuses bad ones, and ranks the spenders. The size is the number of transactions.

#[path = "../../library/common.rs"]
pub mod common;

const OWNERS: u64 = 3000;
const CATEGORIES: [&str; 6] = ["food", "rent", "travel", "books", "health", "tools"];

#[derive(Default)]
struct Account {
    balance: i64,
    is_frozen: bool,
    spent: common::Map<&'static str, i64>,
    /// Days and amounts.
    history: Vec<(usize, i64)>,
}

enum Transaction<'a> {
    Deposit(&'a str, i64),
    Pay(&'a str, &'static str, i64),
    Transfer(&'a str, &'a str, i64),
    Freeze(&'a str, bool),
}

enum Refusal<'a> {
    Unknown(&'a str),
    Frozen(&'a str),
    Short(i64),
}

#[derive(Default)]
struct Bank<'a> {
    accounts: common::Map<&'a str, Account>,
    day: usize,
}

fn make(index: usize, owners: &[String]) -> Transaction<'_> {
    let bits = common::random(index);
    let (one, other) = (&owners[(bits % OWNERS) as usize], &owners[((bits >> 16) % OWNERS) as usize]);
    let amount = ((bits >> 32) % 500) as i64;
    match (bits >> 48) % 100 {
        0 => Transaction::Freeze(one, amount < 50),
        1..=30 => Transaction::Deposit(one, amount * 2),
        31..=55 => Transaction::Transfer(one, other, amount),
        _ => Transaction::Pay(one, CATEGORIES[amount as usize % 6], amount),
    }
}

impl<'a> Bank<'a> {
    fn credit(&mut self, owner: &'a str, amount: i64) {
        let account = self.accounts.entry(owner).or_default();
        account.balance += amount;
        account.history.push((self.day, amount));
    }

    fn debit(&mut self, owner: &'a str, amount: i64) -> Result<i64, Refusal<'a>> {
        let account = self.accounts.get(owner).ok_or(Refusal::Unknown(owner))?;
        if account.is_frozen {
            return Err(Refusal::Frozen(owner));
        }
        if account.balance < amount {
            return Err(Refusal::Short(amount - account.balance));
        }
        self.credit(owner, -amount);
        Ok(amount)
    }

    fn post(&mut self, transaction: Transaction<'a>) -> Result<usize, Refusal<'a>> {
        match transaction {
            Transaction::Deposit(to, amount) => self.credit(to, amount),
            Transaction::Pay(from, category, amount) => {
                let paid = self.debit(from, amount)?;
                *self.accounts.get_mut(from).unwrap().spent.entry(category).or_default() += paid;
            }
            Transaction::Transfer(from, to, amount) => {
                let moved = self.debit(from, amount)?;
                self.credit(to, moved);
            }
            Transaction::Freeze(owner, is_frozen) => {
                if let Some(account) = self.accounts.get_mut(owner) {
                    account.is_frozen = is_frozen;
                }
            }
        }
        Ok(self.day)
    }

    fn close_month(&mut self) -> String {
        let mut rows = Vec::new();
        for (&owner, account) in &mut self.accounts {
            let outgoing: i64 = account.history.iter().filter(|each| each.1 < 0).map(|each| -each.1).sum();
            rows.push((owner, outgoing, account.spent.get("rent").copied().unwrap_or(0)));
            account.history.clear();
        }
        rows.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
        rows[..20].iter().map(|row| format!("{:<12}{:>8}{:>8}", row.0, row.1, row.2)).collect::<Vec<_>>().join("\n")
    }
}

fn main() {
    let owners: Vec<_> = (0..OWNERS).map(|number| format!("customer-{number}")).collect();
    let (mut bank, mut checksum) = (Bank::default(), 0);
    for index in 0..common::size() {
        bank.day = index / 1000;
        let note = match bank.post(make(index, &owners)) {
            Ok(_) => String::new(),
            Err(Refusal::Unknown(owner)) => format!("no account for {owner}"),
            Err(Refusal::Frozen(owner)) => format!("{owner} is frozen"),
            Err(Refusal::Short(by)) => format!("short by {by}"),
        };
        checksum += note.len();
        if index % 30_000 == 29_999 {
            for byte in bank.close_month().bytes() {
                checksum = (checksum * 31 + usize::from(byte)) % 1_000_000_007;
            }
        }
    }
    println!("{checksum}");
}
