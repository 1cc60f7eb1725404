// The readers of .npy files, images and labels, on files as other programs write them.
#include "cli/files.h"
#include "cli/harness.h"
#include "cli/image.h"
#include "cli/labels.h"
#include "cli/npy.h"
#include "cli/text.h"

namespace weft::cli {
namespace {

using namespace std::string_literals;
using Lines = std::vector<std::string>;

std::string npy_with_header(const std::string& header, const std::string& data, char version = 1) {
  std::string file = "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size());
  return file.append(version == 1 ? 1 : 3, '\0') + header + data;
}

std::string npy_file(const std::string& type, const std::string& shape, const std::string& data, char version = 1,
                     const std::string& fortran_order = "False") {
  return npy_with_header(
      "{'descr': '" + type + "', 'fortran_order': " + fortran_order + ", 'shape': " + shape + ", }\n", data, version);
}

TEST(Npy, ReadsEachVersionAndByteOrder) {
  for (char version = 1; version <= 3; ++version) {
    for (const std::string& file : {npy_file("<f4", "(2,)", "\0\0\xC0\x3F\0\0\0\xC0"s, version),
                                    npy_file(">f4", "(2,)", "\x3F\xC0\0\0\xC0\0\0\0"s, version)}) {
      const Array array = decode_npy(file);
      EXPECT_EQ(array.description(), "float32 [2]");
      EXPECT_EQ(values_of(array), (std::vector{1.5, -2.0}));
    }
  }
}

TEST(Npy, ReadsEachKindOfElement) {
  const auto scalar = [](const char* type, const std::string& data) {
    return decode_npy(npy_file(type, "()", data)).get(0);
  };
  EXPECT_EQ(scalar("|b1", "\x02"), 1);
  EXPECT_EQ(scalar("|i1", "\xFE"), -2);
  EXPECT_EQ(scalar("|u1", "\xFE"), 254);
  EXPECT_EQ(scalar(">i2", "\xFF\x01"), -255);
  EXPECT_EQ(scalar("<u4", "\xFF\xFF\xFF\xFF"), 4294967295.0);
  EXPECT_EQ(scalar("<i8", std::string(8, '\xFF')), -1);
  EXPECT_EQ(scalar("<f2", "\0\x3E"s), 1.5);
  EXPECT_EQ(scalar(">f8", "\x3F\xF8\0\0\0\0\0\0"s), 1.5);
}

TEST(Npy, ReadsFortranOrder) {
  // The element at [i, j, k] is its row-major position, and i varies fastest in the file.
  std::string data;
  for (int k = 0; k < 4; ++k) {
    for (int j = 0; j < 3; ++j) {
      for (int i = 0; i < 2; ++i) data += {0, static_cast<char>(i * 12 + j * 4 + k)};
    }
  }
  const Array array = decode_npy(npy_file(">i2", "(2, 3, 4)", data, 1, "True"));
  ASSERT_EQ(array.description(), "int16 [2, 3, 4]");
  for (size_t i = 0; i < 24; ++i) EXPECT_EQ(array.get(i), i);
}

TEST(Npy, ReadsHeadersOfOtherWriters) {
  const std::string header = R"({"shape":(1L,2L),"fortran_order":False,"descr":"u1"})";
  EXPECT_EQ(decode_npy(npy_with_header(header, "ab")).description(), "uint8 [1, 2]");
  EXPECT_EQ(decode_npy(npy_file("<f4", "(0, 3)", "", 1, "True")).description(), "float32 [0, 3]");
}

TEST(Npy, NamesWhatIsWrong) {
  const std::pair<std::string, std::string> cases[] = {
      {npy_file("<f4", "(2,)", "1234567"), "7 bytes of data, but float32 [2] takes 8"},
      {npy_file("<f4", "(1,)", "12345"), "5 bytes of data"},
      {npy_file("<c8", "()", "12345678"), "'<c8'"},
      {npy_file("|O", "()", ""), "'|O'"},
      {npy_file("<f4", "(-1,)", ""), "expected a dimension"},
      {npy_file("<f4", "(4294967296, 4294967296)", ""), "too large"},
      {npy_file("<f4", "(1, 1, 1, 1, 1, 1, 1, 1, 1)", "1234"), "more than 8 dimensions"},
      {npy_file("<f4", "()", "1234", 4), "version is 4"},
      {npy_with_header("{'descr': [('a', '<f4')]}", ""), "named fields"},
      {npy_with_header("{'descr': '<f4'}", ""), "lacks"}};
  for (const auto& pair : cases) EXPECT_TRUE(refuses([&] { decode_npy(pair.first); }, pair.second));
  const std::string whole = npy_file("<f4", "(1,)", "1234");
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(refuses([&] { decode_npy(whole.substr(0, size)); }, "it "));
  }
}

TEST(Npy, WritesAnAlignedHeaderAndWidensBfloat16) {
  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1, ), }";
  const std::string wanted = npy_with_header(header + std::string(117 - header.size(), ' ') + "\n", "\0\0\xC0\x3F"s);
  EXPECT_EQ(encode_npy(array_of(kFloat32, {1, {1}}, {1.5})), wanted);
  EXPECT_EQ(encode_npy(array_of({Element::kBrainFloat, 2}, {1, {1}}, {1.501})), wanted);
}

void expect_quarters(const std::string& name, size_t channels, const Values& wanted, const std::string& file = "") {
  SCOPED_TRACE(name);
  const Image image = decode_image(file.empty() ? read_file(image_path(name)) : file, channels);
  ASSERT_EQ(image.height, 16);
  ASSERT_EQ(image.width, 32);
  for (size_t i = 0; i < image.values.size(); ++i) {
    const size_t pixel = i / channels, quarter = pixel / 256 * 2 + pixel % 32 / 16;
    const double brightness = static_cast<double>(image.values[i]) / Image::kWhite;
    ASSERT_NEAR(brightness, wanted[quarter * channels + i % channels], 0.02) << "pixel " << pixel;
  }
}

TEST(Images, EveryColourFormatGivesTheSamePixels) {
  Lines names{"rgb.png",         "palette.png", "rgb16.png",      "rgb.bmp",          "baseline.jpg",
              "progressive.jpg", "cmyk.jpg",    "interlaced.png", "orientation_6.png"};
  for (int code = 2; code <= 8; ++code) names.push_back(format("orientation_%d.jpg", code));
  for (const std::string& name : names) {
    expect_quarters(name, 3, {1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1});
    expect_quarters(name, 1, {0.299, 0.587, 0.114, 1});
  }
}

TEST(Images, GreyFillsEveryChannel) {
  for (const char* name : {"grey.png", "grey_alpha.png", "grey16.png", "grey.jpg"}) {
    expect_quarters(name, 3, {0.299, 0.299, 0.299, 0.587, 0.587, 0.587, 0.114, 0.114, 0.114, 1, 1, 1});
  }
}

TEST(Images, SixteenBitsKeepTheirPrecision) {
  EXPECT_EQ(decode_image(read_file(image_path("rgb16.png")), 3).values[1], 384);
}

TEST(Images, AreRefusedWhenCutShort) {
  for (const char* name : {"rgb.png", "rgb.bmp", "baseline.jpg", "progressive.jpg"}) {
    const std::string file = read_file(image_path(name));
    EXPECT_TRUE(refuses([&] { decode_image(file.substr(0, file.size() - 20), 3); }, "the image ")) << name;
  }
}

TEST(Images, WhatIsTransparentLiesOnWhite) {
  for (const auto& [name, opacity] : {std::pair{"rgba.png", 128.0 / 255}, {"rgba16.png", 117.0 / 255}}) {
    const double pale = 1 - opacity;
    expect_quarters(name, 3, {1, pale, pale, pale, 1, pale, pale, pale, 1, 1, 1, 1});
  }
}

TEST(Images, ExifIsFoundAfterFillBytesAndComments) {
  for (const std::string& before : {"\xFF"s, "\xFF\xFF\xFF"s, "\xFF\xFE\0\4hi"s}) {
    std::string file = read_file(image_path("orientation_6.jpg"));
    file.insert(file.find("\xFF\xE1"), before);
    expect_quarters("orientation_6.jpg", 1, {0.299, 0.587, 0.114, 1}, file);
  }
}

TEST(Images, AreRefusedPastTheLimitBeforeTheyAreDecoded) {
  constexpr size_t kSizeInBmp = 18;
  std::string file = read_file(image_path("rgb.bmp"));
  file.replace(kSizeInBmp, 8, "\x20\x4E\0\0\x20\x4E\0\0"s);
  EXPECT_TRUE(refuses([&] { decode_image(file, 3); }, "20000 by 20000 pixels is past the limit"));
}

using Pixels = std::vector<uint16_t>;

TEST(Images, ResizeInterpolatesUpAndAveragesDown) {
  EXPECT_EQ(resized({1, 2, 1, {0, 100}}, 1, 4, Resize::kStretch).values, (Pixels{0, 25, 75, 100}));
  // The triangle around 1 reaches 2 either way, so the pixels at -0.5 to 2.5 weigh 1, 3, 3 and 1. The edge repeats.
  EXPECT_EQ(resized({4, 1, 1, {80, 0, 0, 160}}, 2, 1, Resize::kStretch).values, (Pixels{40, 80}));
}

TEST(Images, AnEvenGreyStaysSoAtEverySize) {
  constexpr uint16_t kGrey = 1000;
  for (size_t from = 1; from <= 40; ++from) {
    for (size_t to = 1; to <= 40; ++to) {
      const Image image = resized({from, to, 1, Pixels(from * to, kGrey)}, to, from, Resize::kStretch);
      ASSERT_EQ(image.values, Pixels(from * to, kGrey)) << from << " and " << to;
    }
  }
}

TEST(Images, CropAndPadKeepProportions) {
  const Image wide{2, 4, 1, {1, 2, 3, 4, 5, 6, 7, 8}};
  EXPECT_EQ(resized(wide, 2, 2, Resize::kCrop).values, (Pixels{2, 3, 6, 7}));
  EXPECT_EQ(resized(wide, 4, 4, Resize::kPad).values, (Pixels{0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0}));
}

TEST(Labels, EveryUsualFormGivesTheSameNames) {
  for (const char* file :
       {"cat\nsea lion\ndog", "cat\r\nsea lion\r\ndog\r\n", "cat\rsea lion\rdog\r", "\uFEFFcat\nsea lion\ndog\n",
        "cat \n sea lion\ndog\n\n \n\r\n", "0 cat\n1 sea lion\n2 dog\n", "1: cat\n2: sea lion\n3: dog\n",
        "\xEF\xBB\xBF 2\tdog\r\n0\tcat\r\n1\tsea lion\r\n", "0,cat\n1,sea lion\n2,dog\n",
        "\n0 cat\n\n1 sea lion\n \n2 dog\n"}) {
    EXPECT_EQ(decode_labels(file, 3), (Lines{"cat", "sea lion", "dog"})) << file;
  }
}

TEST(Labels, NumbersThatAreNotIndicesStay) {
  EXPECT_EQ(decode_labels("1\n0\n", 2), (Lines{"1", "0"}));
  EXPECT_EQ(decode_labels("30 km/h\n50 km/h\n", 2), (Lines{"30 km/h", "50 km/h"}));
  EXPECT_EQ(decode_labels("1st\n2nd\n", 2), (Lines{"1st", "2nd"}));
  EXPECT_EQ(decode_labels("1.5 V\n2.5 V\n", 2), (Lines{"1.5 V", "2.5 V"}));
  EXPECT_EQ(decode_labels("1 egg\n1 cup\n", 2), (Lines{"1 egg", "1 cup"}));
  EXPECT_EQ(decode_labels("3 stars\n2 stars\n1 star\n", 3), (Lines{"3 stars", "2 stars", "1 star"}));
  EXPECT_EQ(decode_labels("0 stars\n1 star\n2 stars\n", 3), (Lines{"0 stars", "1 star", "2 stars"}));
  EXPECT_EQ(decode_labels("1 day\n2 weeks\n3 years\n", 3), (Lines{"1 day", "2 weeks", "3 years"}));
  EXPECT_TRUE(refuses([] { decode_labels("2 weeks\n1 day\n3 years\n", 3); }, "class number or part of the label"));
}

TEST(Labels, AreNeverShifted) {
  EXPECT_EQ(decode_labels("\ncat\n\ndog\n", 4), (Lines{"", "cat", "", "dog"}));
  EXPECT_TRUE(refuses([] { decode_labels("cat\ndog\n", 3); }, "2 labels, but the model has 3 classes"));
  EXPECT_TRUE(refuses([] { decode_labels("1 cat\n2 dog\n", 3); }, "background class"));
  EXPECT_TRUE(refuses([] { decode_labels("0 cat\n\n1 dog\n", 3); }, "2 labels, but the model has 3 classes"));
  EXPECT_EQ(decode_labels("2 dog\n0\n1 cat\n", 3), (Lines{"0", "cat", "dog"}));
  EXPECT_EQ(decode_labels("1\n2\n3 or more\n", 3), (Lines{"1", "2", "3 or more"}));
  EXPECT_TRUE(refuses([] { decode_labels("name\ncat\ndog\n", 2); }, "heading"));
  EXPECT_TRUE(refuses([] { decode_labels("\xFF\xFEx\0\n\0"s, 2); }, "UTF-16"));
  EXPECT_TRUE(refuses([] { decode_labels("tea\ncaf\xE9\n", 2); }, "line 2 is not UTF-8"));
}

TEST(Printable, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(printable("caf\u00E9 \u732B \U0001F408"), "caf\u00E9 \u732B \U0001F408");
  EXPECT_EQ(printable("a\x1B[2J\n\0\x7F"s), "a\\x1b[2J\\x0a\\x00\\x7f");
  EXPECT_EQ(printable("\xC2\x9B \xC0\x80 \xED\xA0\x80 \xE2\x80"), "\\xc2\\x9b \\xc0\\x80 \\xed\\xa0\\x80 \\xe2\\x80");
  EXPECT_EQ(printable("\xE2\x80\xA8"), "\\xe2\\x80\\xa8");
}

}  // namespace
}  // namespace weft::cli
