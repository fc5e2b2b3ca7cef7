"""SQL Server's three data mining tutorials, in SQL, on its AdventureWorks tables."""

import datetime

import pytest
from support import column, one, records, rows, shared

import sqlmine

MODELS = "['tm_tree', 'tm_bayes', 'tm_network']"
MAILING = """
    CREATE VIEW mail AS
    SELECT CustomerKey, FirstName, LastName, EmailAddress, AddressLine1, Phone,
           Age, CommuteDistance, EnglishEducation AS Education, EnglishOccupation AS Occupation, Gender, HouseOwnerFlag,
           MaritalStatus, NumberCarsOwned, NumberChildrenAtHome, Region, TotalChildren, YearlyIncome, BikeBuyer
    FROM vTargetMail;

    CALL create_structure('mailing', 'mail', key := 'CustomerKey', holdout := 0.3,
        categorical := ['HouseOwnerFlag', 'NumberCarsOwned', 'NumberChildrenAtHome', 'TotalChildren', 'BikeBuyer'],
        discretize := ['Age'], exclude := ['FirstName', 'LastName', 'EmailAddress', 'AddressLine1', 'Phone']);

    CALL train_tree('tm_tree', 'mailing', target := 'BikeBuyer', min_leaf := 10);
    CALL train_naive_bayes('tm_bayes', 'mailing', target := 'BikeBuyer');
    CALL train_nn('tm_network', 'mailing', target := 'BikeBuyer', hidden := [32], epochs := 30);
    CALL train_cluster('tm_clusters', 'mailing', k := 10, starts := 2, exclude := ['BikeBuyer']);"""


@pytest.fixture(scope="module")
def works():
    with sqlmine.connect() as con:
        for name in ("vTargetMail", "ProspectiveBuyer", "vAssocSeqOrders", "vAssocSeqLineItems", "vTimeSeries"):
            con.execute(f"CREATE TABLE {name} AS FROM read_parquet(?)", [shared(f"ssas/{name}.parquet")])
        yield con


@pytest.fixture(scope="module")
def mailing(works):
    works.execute(MAILING).fetchall()
    return works


def test_mailing_models_share_one_holdout(mailing):
    sizes = "SELECT DISTINCT training_rows, holdout_rows FROM mining.models WHERE name LIKE 'tm_%'"
    assert rows(mailing, sizes) == [(12939, 5545)]  # as in Microsoft's examples
    compared = dict(rows(mailing, f"SELECT model, value FROM compare_models({MODELS})"))
    assert min(compared["tm_tree"], compared["tm_network"]) > 0.75 > compared["tm_bayes"] > 0.65


def test_mailing_models_find_that_people_without_a_car_buy(mailing):
    mailing.execute("""CALL train_tree('first_split', 'mailing', target := 'BikeBuyer', method := 'id3',
                                       max_depth := 1)""").fetchall()
    assert (
        one(mailing, "SELECT arg_max(feature, importance) FROM feature_importance('first_split')") == "NumberCarsOwned"
    )
    for model in ("tm_tree", "tm_bayes", "tm_network"):
        carless = "SELECT favors FROM discrimination(?, 1, 0) WHERE feature = 'NumberCarsOwned' AND value = '0'"
        assert one(mailing, carless, model) == 1


def test_mailing_clusters_differ_in_their_buyers(mailing):
    shares = column(mailing, "SELECT avg(BikeBuyer) FROM predict('tm_clusters', 'mailing') GROUP BY prediction")
    assert len(shares) == 10 and max(shares) > 0.6 and min(shares) < 0.35
    assert one(mailing, "SELECT sum(size) FROM cluster_profiles('tm_clusters') WHERE feature = 'YearlyIncome'") == 12939


def test_mailing_lift_and_profit_equal_a_count_of_the_best_prospects(mailing):
    mailing.execute("""
        CREATE TEMP TABLE best AS
        SELECT BikeBuyer, row_number() OVER (ORDER BY probability DESC) <= count(*) OVER () / 5 AS mailed
        FROM predict('tm_network', $$FROM structure_cases('mailing') WHERE is_holdout$$)""")
    [(captured, profit)] = rows(
        mailing,
        """SELECT sum(BikeBuyer) FILTER (mailed) / sum(BikeBuyer), 50000 * avg(if(mailed, 15 * BikeBuyer - 3, 0)) - 5000
           FROM best""",
    )
    lift = dict(rows(mailing, f"SELECT model, captured FROM lift_chart({MODELS}) WHERE share = 0.2"))
    assert lift["tm_network"] == pytest.approx(captured, abs=0.002)  # a count cuts ties where the chart shares them
    assert min(lift.values()) > 0.27
    chart = f"profit_chart({MODELS}, population := 50000, fixed_cost := 5000, cost := 3, revenue := 15)"
    found = one(mailing, f"SELECT profit FROM {chart} WHERE model = 'tm_network' AND share = 0.2")
    assert found == pytest.approx(profit, rel=0.005)
    assert one(mailing, f"SELECT arg_max(share, profit) FROM {chart}") < 1  # mailing everybody is not the best


def test_mailing_drills_through_to_contact_columns(mailing):
    [(node, rule, support)] = rows(
        mailing,
        """SELECT node, rule, support FROM model_content('tm_tree')
           WHERE node_type = 'leaf' AND score > 0.9 ORDER BY support DESC, node LIMIT 1""",
    )
    contacts = "SELECT CustomerKey, FirstName, LastName, EmailAddress, AddressLine1, Phone"
    found = rows(mailing, f"{contacts} FROM model_cases('tm_tree', 'mailing', ?) ORDER BY 1", node)
    assert found == rows(mailing, f"{contacts} FROM mail WHERE {rule} ORDER BY 1")
    assert one(mailing, f"SELECT count(*) FROM structure_cases('mailing') WHERE NOT is_holdout AND {rule}") == support
    assert one(mailing, "SELECT count(*) FROM mining.features WHERE name IN ('FirstName', 'EmailAddress')") == 0


def test_mailing_checks_and_scores_prospective_buyers(mailing):
    found = {row["feature"]: row for row in records(mailing, "FROM check_data('tm_tree', 'ProspectiveBuyer')")}
    assert [name for name, row in found.items() if not row["present"]] == ["Age", "CommuteDistance", "Region"]
    assert sorted(found["Education"]["unseen"]) == ["Graduate D", "High Schoo", "Partial Co", "Partial Hi"]
    assert "'Partial Co' for 'Partial College'" in found["Education"]["note"]
    cut = one(mailing, "SELECT avg((Education <> 'Bachelors')::INTEGER) FROM ProspectiveBuyer")
    assert found["Education"]["unseen_share"] == pytest.approx(cut)

    mailing.execute("""
        CREATE VIEW mended AS
        SELECT p.* REPLACE (known.Education AS Education), date_sub('year', BirthDate, DATE '2014-01-31') AS Age
        FROM ProspectiveBuyer p JOIN (SELECT DISTINCT Education FROM mail) known
          ON p.Education = known.Education[:10]""")
    assert one(mailing, "SELECT max(unseen_share) FROM check_data('tm_tree', 'mended')") == 0
    [(count, lowest, highest)] = rows(
        mailing,
        """SELECT count(EmailAddress), min(probability), max(probability)
           FROM predict('tm_tree', 'mended', partial := ['CommuteDistance', 'Region'])""",
    )
    assert count == 2059 and lowest < 0.2 and highest > 0.8


def test_market_basket(works):
    works.execute("""
        CREATE VIEW sold AS FROM vAssocSeqOrders JOIN vAssocSeqLineItems USING (OrderNumber);
        CALL create_structure('association', 'sold', key := 'OrderNumber', holdout := 0);
        CALL train_apriori('basket', 'association', basket := 'OrderNumber', item := 'Model',
                           min_support := 20 / 21255, min_confidence := 0.4, max_size := 3);
        CALL train_apriori('pacific', 'association', basket := 'OrderNumber', item := 'Model',
                           filter := $$Region = 'Pacific'$$)""").fetchall()
    # Microsoft published the 710. The other counts are those of efficient-apriori.
    assert one(works, "SELECT count FROM itemsets('basket') WHERE items = ['Mountain-200', 'Sport-100']") == 710
    assert (len(rows(works, "FROM itemsets('basket')")), len(rows(works, "FROM rules('basket')"))) == (661, 257)
    pairs = "SELECT items[1], count FROM itemsets('basket') WHERE items[2:] = ['Water Bottle'] ORDER BY count DESC"
    assert rows(works, pairs)[:3] == [("Mountain Bottle Cage", 1623), ("Road Bottle Cage", 1513), ("Sport-100", 1056)]

    assert one(works, "SELECT recommend('basket', ['Mountain Bottle Cage'])[1].item") == "Water Bottle"
    offers = "SELECT list(Model) AS held, recommend('basket', held, top := 3) AS offered FROM sold GROUP BY OrderNumber"
    owned = f"SELECT list_contains(held, offer.item) FROM (SELECT held, unnest(offered) AS offer FROM ({offers}))"
    assert set(column(works, owned)) == {False}
    node = one(works, "SELECT node FROM itemsets('basket') WHERE items = ['Mountain-200', 'Sport-100']")
    assert one(works, "SELECT count(DISTINCT OrderNumber) FROM model_cases('basket', 'association', ?)", node) == 710
    assert one(works, "SELECT training_rows FROM mining.models WHERE name = 'pacific'") == one(
        works, "SELECT count(*) FROM vAssocSeqOrders WHERE Region = 'Pacific'"
    )


def test_forecasting(works):
    works.execute("""
        CREATE VIEW sales AS
        UNPIVOT (SELECT ModelRegion, ReportingDate, Quantity::DOUBLE AS Quantity, Amount::DOUBLE AS Amount
                 FROM vTimeSeries) ON Quantity, Amount INTO NAME measure VALUE sold;
        CALL train_arima('forecasting', 'sales', time := 'ReportingDate', value := 'sold',
                         per := ['ModelRegion', 'measure'])""").fetchall()
    assert rows(works, "SELECT status, count(*) FROM series_summary('forecasting') GROUP BY ALL") == [("ok", 24)]
    ahead = """SELECT ReportingDate, count(*) FILTER (lower < forecast AND forecast < upper)
               FROM forecast('forecasting', 5) GROUP BY ALL ORDER BY 1"""
    assert rows(works, ahead) == [(datetime.date(2014, month, 25), 24) for month in range(1, 6)]
    errors = "SELECT avg(value), avg(baseline) FROM backtest('forecasting', 'sales', 3) WHERE metric = 'smape'"
    [(error, naive)] = rows(works, errors)
    assert error < naive

    # New months extend a series without a new fit, as EXTEND_MODEL_CASES does.
    europe = "WHERE ModelRegion = 'M200 Europe' AND measure = 'Quantity'"
    before = rows(works, f"SELECT ReportingDate, forecast FROM forecast('forecasting', 2) {europe}")[1]
    boom = "SELECT 'M200 Europe' AS ModelRegion, 'Quantity' AS measure, DATE '2014-01-25' AS ReportingDate, 400 AS sold"
    [after] = rows(works, f"SELECT ReportingDate, forecast FROM forecast('forecasting', 1, source := ?) {europe}", boom)
    assert after[0] == before[0] and after[1] > before[1]

    # A model of all regions' mean, applied to one region's own history, as REPLACE_MODEL_CASES does.
    works.execute("""
        CALL train_arima('general', 'SELECT TimeIndex, avg(Quantity) AS Quantity FROM vTimeSeries GROUP BY ALL',
                         time := 'TimeIndex', value := 'Quantity', pdq := [1, 1, 0])""").fetchall()
    history = "FROM vTimeSeries WHERE ModelRegion = 'M200 Europe'"
    slope = one(works, "SELECT estimate FROM coefficients('general') WHERE term = 'ar1'")
    found = rows(works, "SELECT TimeIndex, forecast FROM forecast('general', 1, source := ?)", history)
    assert found == [(201401, pytest.approx(122 + slope * (122 - 80)))]


def test_a_backtest_applies_the_models_filter(works):
    series = "time := 'TimeIndex', value := 'Quantity'"
    works.execute(f"CALL train_trend('one', 'vTimeSeries', {series}, filter := $$ModelRegion = 'R750 Europe'$$)")
    alone = rows(works, "FROM backtest('one', $$FROM vTimeSeries WHERE ModelRegion = 'R750 Europe'$$, 3)")
    assert rows(works, "FROM backtest('one', 'vTimeSeries', 3)") == alone
